import type { Command } from "commander";
import { listIfPresent } from "../../infra/files.js";
import { ensureKeyring, loadVerifier } from "../../ledger/keys/keyring.js";
import { handler, type Invocation } from "../invocation.js";

export function register(program: Command): void {
  const keys = program.command("keys").description("the log's signing key");
  keys.command("show").description("print the verifier key that readers pin").action(handler(show));
}

function show({ home, print }: Invocation<unknown>): void {
  if (listIfPresent(home.keys).length === 0) ensureKeyring(home);
  const { text: key, name: origin } = loadVerifier(home);
  print({ key, origin }, () => [key]);
}
