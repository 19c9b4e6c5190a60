// Codex's transcripts, which it calls rollouts. Their completed items have the ids that its hooks give, in code mode too.
import { emptyReply, type Tokens } from "../../../ingest/edge/gateway/vendor.js";
import type { Outcome } from "../../../ingest/edge/hooks/provider.js";
import {
  type Fact,
  parseLine,
  type TranscriptDialect,
  type TranscriptParser,
} from "../../../ingest/edge/transcripts/facts.js";
import { parseTimeMicros } from "../../../proto/time.js";
import { countIn, objectsIn } from "../../vendors/document.js";
import { useOf } from "../claude-dialect.js";
import { objectOf, stringsOf, textOf } from "../tools.js";
import { codexTools } from "./tools.js";

type Line = Record<string, unknown>;

export const codexTranscripts = (folder: TranscriptDialect["folder"]): TranscriptDialect => ({
  provider: "codex",
  vendor: "openai",
  format: "codex-transcript",
  folder,
  subagentFolder: () => undefined,
  parser: () => new Parser(),
});

const patchVerbs = new Map([
  ["add", "Add"],
  ["delete", "Delete"],
]);

class Parser implements TranscriptParser {
  #session: string | undefined;
  #cwd: string | undefined;
  #branch: string | undefined;
  #askedAtMicros: number | undefined;

  read(line: Line): Fact[] {
    const payload = objectOf(line.payload);
    if (line.type === "session_meta") {
      this.#session ??= textOf(payload.session_id ?? payload.id);
      this.#branch = textOf(objectOf(payload.git).branch);
    }
    if (line.type === "session_meta" || line.type === "turn_context") this.#cwd = textOf(payload.cwd);
    const session = this.#session;
    if (!session) return [];
    const timeMicros = parseTimeMicros(textOf(line.timestamp) ?? "");
    const item = objectOf(payload.type === "item_completed" ? payload.item : undefined);
    const said = { session, timeMicros, lineId: textOf(item.id ?? payload.id), cwd: this.#cwd, branch: this.#branch };
    const call = (name: string, input: Line, outcome: Outcome, output?: unknown): Fact[] => {
      const key = item.id ?? payload.call_id;
      const use = useOf(codexTools, { tool_name: name, tool_input: input, tool_use_id: key });
      const startedAt = countIn(payload.started_at_ms);
      const request = { ...said, timeMicros: startedAt === undefined ? timeMicros : startedAt * 1000 };
      return use
        ? [
            { type: "call", ...request, key, use },
            { type: "result", key, timeMicros, outcome, output },
          ]
        : [];
    };

    if (item.type === "UserMessage" || String(payload.type).endsWith("_call_output")) this.#askedAtMicros = timeMicros;
    if (line.type === "token_usage_record") {
      const reply = {
        ...emptyReply(),
        id: textOf(payload.response_id),
        model: textOf(payload.model),
        tokens: tokensOf(objectOf(payload.usage)),
      };
      return [{ type: "reply", ...said, lineId: textOf(payload.turn_id), startMicros: this.#askedAtMicros, reply }];
    }
    if (item.type === "UserMessage") {
      const text = objectsIn(item.content).flatMap((part) => textOf(part.text) ?? []);
      return [{ type: "prompt", ...said, text: text.join("\n") }];
    }
    if (item.type === "CommandExecution" && item.source !== "user_shell")
      return call("Bash", { command: stringsOf(item.command).at(-1) }, exitOf(item), item.aggregated_output);
    if (item.type === "FileChange") {
      const headings = Object.entries(objectOf(item.changes)).map(
        ([path, change]) => `*** ${patchVerbs.get(String(objectOf(change).type)) ?? "Update"} File: ${path}`,
      );
      const outcome: Outcome =
        item.status === "completed" ? { phase: "completed" } : { phase: "failed", cause: "tool_error" };
      return call("apply_patch", { command: headings.join("\n") }, outcome, item.stdout);
    }
    // Typing into a running command fires no hook. With no characters, it only asks for more output.
    const typed = payload.name === "write_stdin" ? parseLine(textOf(payload.arguments)) : undefined;
    return typed?.chars ? call("write_stdin", typed, { phase: "unknown", cause: "no_result" }) : [];
  }

  flush(): Fact[] {
    return [];
  }
}

function exitOf({ status, exit_code: code }: Line): Outcome {
  if (status === "declined") return { phase: "unknown", cause: "stopped" };
  if (typeof code !== "number") return { phase: "unknown", cause: "no_exit_code" };
  return code === 0 ? { phase: "completed" } : { phase: "failed", cause: "exit_code", exitCode: countIn(code) };
}

function tokensOf(usage: Line): Tokens {
  return {
    inputTokens: countIn(usage.input_tokens),
    outputTokens: countIn(usage.output_tokens),
    cacheReadTokens: countIn(usage.cached_input_tokens),
    cacheWriteTokens: countIn(usage.cache_write_input_tokens),
  };
}
