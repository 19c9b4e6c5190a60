import { existsSync } from "node:fs";
import type { Command } from "commander";
import { listIfPresent } from "../../infra/files.js";
import { ensureKeyring } from "../../ledger/keys/keyring.js";
import { trustedChain } from "../../ledger/keys/trusted-chain.js";
import { formatChain, newestKey } from "../../ledger/proofs/key-chain.js";
import { requestRotation } from "../../ledger/writer/rotate.js";
import { handler, type Invocation } from "../invocation.js";
import { say } from "../output/terminal.js";
import { ensureUp } from "../services/control.js";

export function register(program: Command): void {
  const keys = program.command("keys").description("show or replace the key that signs the log");
  keys
    .command("show")
    .description("print the verifier key, to give to whoever checks your evidence")
    .option("--all", "every key that the log has had, oldest first, with the size at which each was retired")
    .action(handler(show));
  keys
    .command("rotate")
    .description("replace the log's signing key, and print the new verifier key")
    .action(handler(rotate));
}

function show({ home, options, print }: Invocation<{ all?: boolean }>): void {
  if (!existsSync(home.link) && listIfPresent(home.keys).length === 0) ensureKeyring(home);
  const chain = trustedChain(home);
  const { text: key, name: origin } = newestKey(chain);
  const keys = chain.map(({ verifier, until = null }) => ({ key: verifier.text, until }));
  print({ key, origin, ...(options.all && { keys }) }, () => [options.all ? formatChain(chain).trimEnd() : key]);
}

async function rotate({ home, print }: Invocation<unknown>): Promise<void> {
  const { urls } = await ensureUp(home);
  const { brokerOf } = await import("../services/connect.js");
  const connection = await brokerOf(home, urls.nats ?? "")("core");
  const rotated = await requestRotation(connection).finally(() => connection.close());
  say(`Entry ${rotated.index} retires the old key. Give readers what "ledger keys show --all" prints.`);
  if (rotated.awaitedWitnesses.length > 0)
    say(
      `Checkpoints carry both signatures until these witnesses have the new key: ${rotated.awaitedWitnesses.join(", ")}.`,
    );
  print(rotated, () => [rotated.key]);
}
