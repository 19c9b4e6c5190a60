import { loadConfig } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { openEvidence } from "../../ledger/evidence.js";
import type { Problem } from "../../ledger/team/fleet.js";
import { passphraseVariable } from "../../ledger/vault/key.js";
import { openVaultReader } from "../../ledger/vault/reader.js";
import type { Entry } from "../../proto/entry.js";

const entriesChecked = 20;

/** Reads back the newest content of a hook that keeps it. Content that was erased on purpose is no problem. */
export async function contentProblems(home: Home, known: readonly Entry[]): Promise<Problem[]> {
  if (!loadConfig(home).vault.capture) {
    const remedy = 'Set it to true, or run "ledger hooks install --content none".';
    return [{ reason: "content_missing", detail: `vault.capture is false in ${home.config}`, remedy }];
  }
  const evidence = openEvidence(home);
  const keepsContent = ({ event, leaseId }: Entry): boolean =>
    leaseId === known[0]?.leaseId &&
    (event.content !== undefined ||
      (!event.inferred && event.phase === "requested" && event.inputDigest !== undefined));
  const sessions = known.map(({ event }) => event.sessionId ?? "");
  const entries = [...new Set(sessions)]
    .map((id) => [...evidence.find.session(id)].filter(keepsContent))
    .find((all) => all.length > 0);
  if (!entries) return [];

  const vault = await openVaultReader(home, evidence, process.env[passphraseVariable]);
  for (const entry of entries.slice(-entriesChecked)) {
    const [content] = entry.event.content ?? [];
    const state = content ? vault.read(entry, content).state : "missing";
    const detail = `the content of entry ${entry.index} is ${state}`;
    if (state === "locked")
      return [{ reason: "vault_locked", detail, remedy: `Run "ledger vault unlock", or set ${passphraseVariable}.` }];
    if (state === "missing" || state === "tampered")
      return [
        {
          reason: `content_${state}`,
          detail,
          remedy: `Restore ${home.vault} from a backup, and check that it can be written.`,
        },
      ];
  }
  return [];
}
