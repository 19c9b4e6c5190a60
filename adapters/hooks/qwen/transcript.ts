// Qwen Code's transcripts: one file for a session, and one for each of its subagents.
import { dirname, join } from "node:path";
import { emptyReply } from "../../../ingest/edge/gateway/vendor.js";
import type { Outcome, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import type { Fact, TranscriptDialect, TranscriptParser } from "../../../ingest/edge/transcripts/facts.js";
import { parseTimeMicros } from "../../../proto/time.js";
import { countIn, objectsIn } from "../../vendors/document.js";
import { isPersonsPrompt, useOf } from "../claude-dialect.js";
import { vendorOfModel } from "../model-vendor.js";
import { exited, invalidCall, stopped } from "../outcomes.js";
import { millisOf, objectOf, textOf } from "../tools.js";
import { isInvalid, qwenFailureOf, qwenSuccessOf } from "./payloads.js";
import { qwenTools } from "./tools.js";

type Line = Record<string, unknown>;
type Said = { session: string; timeMicros: number | undefined; lineId: string | undefined };

export const qwenTranscripts = (folder: TranscriptDialect["folder"]): TranscriptDialect => ({
  provider: "qwen",
  vendor: "openai",
  format: "qwen-transcript",
  folder,
  subagentFolder: (path, session) => join(dirname(dirname(path)), "subagents", session),
  parser: () => new Parser(),
});

class Parser implements TranscriptParser {
  readonly #open = new Map<unknown, ToolUse>();

  read(line: Line): Fact[] {
    const session = textOf(line.sessionId);
    if (!session) return [];
    const said = { session, timeMicros: parseTimeMicros(textOf(line.timestamp) ?? ""), lineId: textOf(line.uuid) };
    const placed = { ...said, cwd: textOf(line.cwd), branch: textOf(line.gitBranch) };
    const parts = objectsIn(objectOf(line.message).parts);
    // The session's own file lists its subagents' model calls too, and those made for titles and summaries.
    const event = objectOf(objectOf(line.systemPayload).uiEvent);
    if (event["event.name"] === "qwen-code.api_response") return [replyOf(event, said)];
    if (line.type === "user") {
      const text = parts.flatMap((part) => textOf(part.text) ?? []).join("\n");
      const isPersons = !line.isSidechain && (line.provenance ?? "real_user") === "real_user" && isPersonsPrompt(text);
      return isPersons ? [{ type: "prompt", ...placed, text }] : [];
    }
    return parts.flatMap(({ functionCall, functionResponse }): Fact[] => {
      if (functionResponse) return this.#result(objectOf(functionResponse), objectOf(line.toolCallResult), said);
      if (!functionCall) return [];
      const { id, name, args } = objectOf(functionCall);
      // A tool that is loaded on demand is called through this one, and its hooks see only the tool within.
      const called = name === "tool_call" ? objectOf(args) : { name, arguments: args };
      const call = { tool_name: called.name, tool_input: called.arguments, tool_use_id: id };
      const use = useOf(qwenTools, call, { agent_id: line.agentId });
      if (!use) return [{ type: "nameless_call" }];
      this.#open.set(id, use);
      return [{ type: "call", ...placed, key: id, use }];
    });
  }

  flush(): Fact[] {
    return [];
  }

  #result({ id: key, response }: Line, summary: Line, { timeMicros }: Said): Fact[] {
    const use = this.#open.get(key);
    this.#open.delete(key);
    if (!use) return [];
    const { output, error } = objectOf(response);
    const outcome = outcomeOf(use, output, error, summary);
    return [
      {
        type: "result",
        key,
        timeMicros,
        outcome,
        output: output ?? error,
        isUnhooked: summary.executionStatus === "not_started",
      },
    ];
  }
}

function outcomeOf(use: ToolUse, output: unknown, error: unknown, summary: Line): Outcome {
  const { errorType, executionStatus, status, resultDisplay } = summary;
  if (isInvalid(errorType)) return invalidCall;
  if (executionStatus === "not_started" || status === "cancelled") return stopped;
  if (error) return qwenFailureOf(use, textOf(error) ?? "");
  const { exitCode } = objectOf(resultDisplay);
  if (use.shell !== undefined && typeof exitCode === "number") return exited(exitCode);
  return qwenSuccessOf(use, { llmContent: output, returnDisplay: resultDisplay });
}

function replyOf(event: Line, said: Said): Fact {
  const model = textOf(event.model);
  const [inputTokens, total] = [countIn(event.input_token_count), countIn(event.total_token_count)];
  // Whether the count of output includes thinking depends on the vendor. The total always does.
  const beyondInput = total !== undefined && inputTokens !== undefined ? total - inputTokens : 0;
  const outputTokens = beyondInput > 0 ? beyondInput : countIn(event.output_token_count);
  const tokens = { inputTokens, outputTokens, cacheReadTokens: countIn(event.cached_content_token_count) };
  const startMicros = said.timeMicros && said.timeMicros - Math.round((millisOf(event.duration_ms) ?? 0) * 1000);
  const reply = { ...emptyReply(), id: textOf(event.response_id), model, tokens };
  return { type: "reply", ...said, startMicros, vendor: vendorOfModel(model), reply };
}
