// Gemini CLI reports how a shell command ended only in the text that it gives the model.
import type { Outcome, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import { objectOf, textOf } from "../tools.js";

/** The lines that may follow a command's output, last first. Output can imitate them, but cannot hide real ones. */
const trailer = ["Process Group PGID", "Background PIDs", "Signal", "Exit Code"] as const;

export function geminiOutcomeOf({ shell }: ToolUse, response: unknown): Outcome {
  const { error, llmContent } = objectOf(response);
  if (error) return { phase: "failed", cause: "tool_error" };
  if (shell === undefined) return { phase: "completed" };

  const text = (textOf(llmContent) ?? "")
    .replace(/^<untrusted_context>\n/, "")
    .replace(/\n<\/untrusted_context>\s*$/, "");
  if (/^Command was (automatically )?cancelled/.test(text)) return { phase: "failed", cause: "cancelled" };
  if (/^Command (moved to|is running in) background/.test(text)) return { phase: "unknown", cause: "background" };

  const found = trailerOf(text);
  const exitCode = Number(found.get("Exit Code") ?? 0);
  if (found.has("Signal")) return { phase: "failed", cause: "signal" };
  if (exitCode !== 0) return { phase: "failed", cause: "exit_code", exitCode: exitCode > 0 ? exitCode : undefined };
  // Text in any other form may have been cut short, so we cannot assume that the command succeeded.
  return text.startsWith("Output: ") ? { phase: "completed" } : { phase: "unknown", cause: "no_exit_code" };
}

function trailerOf(text: string): Map<(typeof trailer)[number], string> {
  const found = new Map<(typeof trailer)[number], string>();
  let rest = text;
  for (const label of trailer) {
    const start = rest.lastIndexOf("\n");
    const line = rest.slice(start + 1);
    const value = line.slice(label.length + 2);
    if (!line.startsWith(`${label}: `) || (label === "Exit Code" && !/^-?\d{1,9}$/.test(value))) continue;
    found.set(label, value);
    rest = rest.slice(0, Math.max(start, 0));
  }
  return found;
}
