import { isAlias, isNode, LineCounter, parseDocument, visit } from "yaml";
import type { z } from "zod";
import { type ErrorCode, LedgerError } from "../proto/errors.js";

/** Parses a YAML file's text against a schema. Every error names the file and the line. */
export function parseYaml<T>(text: string, schema: z.ZodType<T>, source: { path: string; code: ErrorCode }): T {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false });
  const fault = (offset: number, problem: string): LedgerError =>
    new LedgerError(
      source.code,
      `${source.path} line ${lineCounter.linePos(offset).line}: ${problem}. Correct that line.`,
    );

  // To YAML a bare `!` starts a tag and a bare `*` an alias, so the exception `!git push` would be read as "push".
  visit(document, {
    Node(_, node) {
      if (isAlias(node) ? node.resolve(document) : !node.tag?.startsWith("!")) return;
      throw fault(node.range?.[0] ?? 0, "a value that starts with ! or * needs quotes");
    },
  });
  const [syntax] = document.errors;
  if (syntax) throw fault(syntax.pos[0], syntax.message);
  const parsed = schema.safeParse(document.toJS() ?? {});
  if (parsed.success) return parsed.data;

  const [issue] = parsed.error.issues;
  const path = [...(issue?.path ?? []), ...(issue?.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [])];
  // A missing key has no place of its own, so its nearest parent stands in.
  const nearest = path.map((_, cut) => document.getIn(path.slice(0, path.length - cut), true)).find(isNode);
  throw fault(nearest?.range?.[0] ?? 0, `${path.join(".") || "the file"}: ${issue?.message}`);
}
