import { isUtf8 } from "node:buffer";
import { once } from "node:events";
import { logWithAction } from "../../ledger/archive.js";
import { passphraseVariable } from "../../ledger/vault/key.js";
import { openVaultReader, type Reading } from "../../ledger/vault/reader.js";
import { LedgerError } from "../../proto/errors.js";
import { exitCodes, type Invocation, usage } from "../invocation.js";
import { mentionSpool } from "../output/spool.js";
import { counted, paint, plain, printJson, say } from "../output/terminal.js";
import { wholeId } from "../short-ids.js";

interface Options {
  action: string;
  agent?: string;
  role?: string;
  raw?: boolean;
}

const meanings: Record<Reading["state"], string> = {
  present: "matches the log",
  erased: "erased, as the log records",
  missing: "MISSING, and the log has no erasure of it",
  tampered: "TAMPERED: it does not match the log",
  locked: "locked",
};

export async function show({ home: asked, json, options }: Invocation<Options>): Promise<number> {
  const { agent, role, raw } = options;
  const actionId = await wholeId(asked, options.action, "action");
  if (raw && json) throw usage("--raw and --json do not go together. Choose one.");
  const { home, evidence } = logWithAction(asked, actionId);
  if (home !== asked) say(plain(`This action is in the log at ${home.root}.`));
  const entries = evidence.find.action(actionId).filter((entry) => (agent ?? entry.agent) === entry.agent);
  const all = entries.flatMap((entry) =>
    (entry.event.content ?? []).filter((one) => (role ?? one.role) === one.role).map((content) => ({ entry, content })),
  );
  // Beside an action's own input and output, its details would only repeat them.
  const own = all.filter(({ content }) => content.role !== "details");
  const references = own.length > 0 ? own : all;
  mentionSpool(asked);
  if (entries.length === 0)
    throw new LedgerError("not_found", 'the log has no such action. "ledger actions" lists recent ones.');
  if (references.length === 0) {
    const what = role === undefined ? "no content" : `no ${JSON.stringify(role)} content`;
    throw new LedgerError(
      "not_found",
      `${what} was captured for this action. See docs/reference/vault.md for what is.`,
    );
  }

  const vault = await openVaultReader(home, evidence, process.env[passphraseVariable]);
  const parts = references.map(({ entry, content }) => ({
    index: entry.index,
    content,
    ...vault.read(entry, content),
  }));
  const has = (state: Reading["state"]): boolean => parts.some((part) => part.state === state);
  if (has("locked"))
    throw new LedgerError(
      "vault_locked",
      `the vault is locked. Run "ledger vault unlock", or set ${passphraseVariable}.`,
    );
  const verdict = has("missing") || has("tampered") ? "fail_closed" : has("erased") ? "partial" : "verified";

  if (json) {
    const content = parts.map(
      ({ index, content: { role, digest = null, bytes = null, truncated = false }, ...read }) => ({
        ...{ index, role, state: read.state, digest, bytes, truncated },
        ...(read.state === "present" &&
          (isUtf8(read.bytes) ? { text: read.bytes.toString() } : { base64: read.bytes.toString("base64") })),
      }),
    );
    printJson({ actionId, verdict, content });
    return exitCodes[verdict];
  }
  // A reader that closes the pipe ends the process before it returns.
  process.exitCode = exitCodes[verdict];
  for (const part of parts) {
    const { role = "content", bytes = 0, truncated } = part.content;
    const size = `${counted(bytes, "byte")}${truncated ? ", cut short" : ""}`;
    const heading = `${role} (entry ${part.index}, ${size}): ${meanings[part.state]}`;
    if (!raw) await write(`${paint("bold", heading)}\n`);
    if (part.state === "present") await write(raw ? part.bytes : `${shown(part.bytes)}\n`);
    else if (raw) say(heading);
  }
  return exitCodes[verdict];
}

/** Content is anyone's text, so it must not drive the terminal. */
function shown(bytes: Buffer): string {
  return bytes
    .toString()
    .replaceAll("\r\n", "\n")
    .replace(/\n$/, "")
    .replace(/[^\n\t]+/g, plain);
}

async function write(data: string | Buffer): Promise<void> {
  if (!process.stdout.write(data)) await once(process.stdout, "drain");
}
