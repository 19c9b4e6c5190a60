// The file that `policy test` reads: JSON Lines, or a YAML list.
import { z } from "zod";
import { readText } from "../../../infra/user-files.js";
import { parseYaml } from "../../../infra/yaml.js";
import { hookProviderIds } from "../../../ledger/state/installs.js";
import { LedgerError, messageOf } from "../../../proto/errors.js";
import { rulings } from "../../../proto/event.js";

const maxBytes = 64 * 1024 * 1024;

/** Other keys are the user's own notes. */
const oneCase = z
  .looseObject({
    name: z.string().optional(),
    command: z.string().optional(),
    tool: z.string().min(1).optional(),
    input: z.record(z.string(), z.unknown()).optional(),
    provider: z.enum(hookProviderIds).optional(),
    agent: z.string().optional(),
    expect: z.enum([...rulings, "stop"]).optional(),
    session: z.union([z.string(), z.number().transform(String)]).optional(),
    output: z.unknown().optional(),
    alert: z.string().optional(),
  })
  .refine(
    ({ command, tool }) => (command === undefined) !== (tool === undefined),
    'expected either "command" or "tool"',
  )
  .refine(({ command, input }) => command === undefined || input === undefined, '"input" goes with "tool"')
  // A misspelt "expect" would be ignored, and the case would then always pass.
  .refine((given) => !Object.keys(given).some((key) => key !== "expect" && /^exp/i.test(key)), 'the key is "expect"');

export type Case = z.infer<typeof oneCase>;

export async function readCases(path: string): Promise<Case[]> {
  const text = await readText(path, maxBytes);
  const lines = text
    .split("\n")
    .map((line, place) => ({ line: line.trim(), number: place + 1 }))
    .filter(({ line }) => line !== "" && !/^(#|\/\/)/.test(line));
  if (lines.length === 0)
    throw new LedgerError("usage", `${path} has no cases. Write one on each line, such as {"command": "ls"}.`);
  if (!lines[0]?.line.startsWith("{")) return parseYaml(text, z.array(oneCase), { path, code: "usage" });
  return lines.map(({ line, number }) => {
    try {
      return oneCase.parse(JSON.parse(line));
    } catch (error) {
      const [issue] = error instanceof z.ZodError ? error.issues : [];
      const problem = issue ? [...issue.path, issue.message].join(": ") : `it is not JSON (${messageOf(error)})`;
      throw new LedgerError("usage", `${path} line ${number}: ${problem}. Correct that line.`);
    }
  });
}
