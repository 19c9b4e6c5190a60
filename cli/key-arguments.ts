// Keys as users give them: in the argument, in a file, or for a witness by its name.
import { existsSync } from "node:fs";
import type { Home } from "../infra/home.js";
import { readText } from "../infra/user-files.js";
import { openEvidence, readRecords } from "../ledger/evidence.js";
import { native } from "../ledger/keys/native.js";
import { keyLines } from "../ledger/proofs/key-chain.js";
import type { Verifier } from "../ledger/proofs/note.js";
import { parseWitnessKey } from "../ledger/witness/cosignature.js";
import { witnessFold } from "../ledger/witness/records.js";
import { hasCode } from "../proto/errors.js";
import { usage } from "./invocation.js";

/** One key a line, with no blank lines or comments. */
export async function keyText(argument: string): Promise<string> {
  // Every key has a "+". A mistyped file's name should not be reported as a bad key.
  const isPath = !argument.includes("+") && /^[./~]|\.\w+$/.test(argument);
  return keysIn(argument, isPath || existsSync(argument));
}

async function keysIn(argument: string, isFile: boolean): Promise<string> {
  return keyLines(isFile ? await readText(argument, 1024 * 1024) : argument).join("\n");
}

/** The witnesses that `--witness` names. Only a name needs the home. */
export async function witnessKeys(names: readonly string[], from: { readonly home: Home }): Promise<Verifier[]> {
  const texts = await Promise.all(names.map((name) => keysIn(name, existsSync(name))));
  // An empty argument or file must not pass for "no witness needed".
  if (texts.includes("")) throw usage("--witness gives no key. Give a witness's key, a file of keys, or a name.");
  const lines = texts.flatMap((text) => text.split("\n"));
  return lines.map((line) => (line.includes("+") ? parseWitnessKey(native, line) : namedWitness(from.home, line)));
}

/** One of the log's own witnesses. */
export function namedWitness(home: Home, nameOrKey: string): Verifier {
  try {
    for (const { verifier } of readRecords(openEvidence(home), witnessFold).values())
      if (verifier.name === nameOrKey || verifier.text === nameOrKey) return verifier;
  } catch (error) {
    if (!hasCode(error, "not_found")) throw error;
  }
  throw usage(
    `this home has no witness ${JSON.stringify(nameOrKey)}. Give its whole key, or see "ledger witness list".`,
  );
}
