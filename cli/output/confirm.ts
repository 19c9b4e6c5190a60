import { createInterface } from "node:readline/promises";
import { usage } from "../invocation.js";

/** Asks a person at a terminal. Anywhere else it is an error, since nobody could answer. */
export async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw usage("there is no terminal to ask at, and nothing was changed. Give --yes to go ahead.");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
  const answer = await Promise.race([terminal.question(`${question} [y/N] `).catch(() => ""), closed]);
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
