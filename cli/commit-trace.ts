// Traces the commit that a command names, in the clone that it runs in.
import { existsSync } from "node:fs";
import type { Home } from "../infra/home.js";
import { Clone } from "../ledger/commits/clone.js";
import type { CommitQuestion } from "../ledger/commits/question.js";
import { observationsIn, traceCommit } from "../ledger/commits/trace.js";
import type { OpenPart } from "../ledger/details/steps.js";
import type { Evidence } from "../ledger/evidence.js";
import { digestKeyOf, identityOf } from "../ledger/identity.js";
import { passphraseVariable } from "../ledger/vault/key.js";
import { openVaultReader } from "../ledger/vault/reader.js";
import { LedgerError } from "../proto/errors.js";
import { usage } from "./invocation.js";

export interface Traced {
  readonly question: CommitQuestion;
  readonly open: OpenPart;
  readonly warnings: readonly string[];
}

const shallow =
  'This clone is shallow, so some recorded changes may not be found. "git fetch --unshallow" completes it.';

const blind = 'This ledger has not observed any call in a git repository yet. "ledger setup" starts that.';

export function requireOwnLog(home: Home): void {
  if (!existsSync(home.link)) return;
  throw usage(
    'a commit may hold anyone\'s work, so only the server can trace it. Run "ledger export --commit" in a clone there, and check its file here with --commit and --bundle.',
  );
}

export async function traceNamedCommit(home: Home, evidence: Evidence, given: string): Promise<Traced> {
  const clone = new Clone(process.cwd());
  const span = await clone.span(given);
  const vault = await openVaultReader(home, evidence, process.env[passphraseVariable]);
  if (vault.locked)
    throw new LedgerError(
      "vault_locked",
      `the files' changes are in the vault, which is locked. Run "ledger vault unlock", or set ${passphraseVariable}.`,
    );
  const [ancestry, identity] = [await clone.ancestry(span), identityOf(home)];
  const open: OpenPart = (entry, content) => vault.read(entry, content);
  const sources = { evidence, open, digestKeyOf: digestKeyOf.bind(null, identity) };
  const question = await traceCommit(span, ancestry, sources);
  const isBlind = question.sessionIds.length === 0 && observationsIn(evidence).next().done;
  return { question, open, warnings: [...(ancestry.isShallow ? [shallow] : []), ...(isBlind ? [blind] : [])] };
}
