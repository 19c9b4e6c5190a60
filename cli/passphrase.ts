// Asking a person for a secret at their terminal.
import { createInterface } from "node:readline";
import { usage } from "./invocation.js";

/** A terminal's line editor with no output, so that nothing is echoed. */
export function askHidden(prompt: string): Promise<string> {
  const lines = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  process.stderr.write(prompt);
  return new Promise<string>((resolve, reject) => {
    lines.once("line", resolve).once("close", () => reject(usage("no passphrase was typed. Nothing has changed.")));
  }).finally(() => {
    lines.close();
    process.stderr.write("\n");
  });
}
