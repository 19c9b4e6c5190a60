// Copilot CLI's transcripts: one file of events for a session, with its subagents' among them.
import { emptyReply } from "../../../ingest/edge/gateway/vendor.js";
import type { Outcome, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import type { Fact, TranscriptDialect, TranscriptParser } from "../../../ingest/edge/transcripts/facts.js";
import { parseTimeMicros } from "../../../proto/time.js";
import { countIn } from "../../vendors/document.js";
import { vendorOfModel } from "../model-vendor.js";
import { exited, stopped, toolError } from "../outcomes.js";
import { describeTool, millisOf, objectOf, textOf } from "../tools.js";
import { runningShellIn, successOf } from "./payloads.js";
import { copilotTools, hookNameOf } from "./tools.js";

type Line = Record<string, unknown>;
type Said = { session: string; timeMicros: number | undefined; lineId: string | undefined };

export const copilotTranscripts = (folder: TranscriptDialect["folder"]): TranscriptDialect => ({
  provider: "copilot",
  vendor: "openai",
  format: "copilot-transcript",
  folder,
  fileName: /(^|\/)events\.jsonl(\.gz)?$/,
  subagentFolder: () => undefined,
  parser: () => new Parser(),
});

class Parser implements TranscriptParser {
  readonly #open = new Map<unknown, ToolUse>();
  /** The calls whose commands still run, by their shell's id. */
  readonly #running = new Map<unknown, string>();
  readonly #subagentTypes = new Map<unknown, string | undefined>();
  #session: string | undefined;
  #place: { cwd: string | undefined; branch?: string | undefined } = { cwd: undefined };

  read(line: Line): Fact[] {
    const data = objectOf(line.data);
    if (line.type === "session.start") this.#session ??= textOf(data.sessionId);
    const context = line.type === "session.context_changed" ? data : objectOf(data.context);
    if (String(line.type).startsWith("session.") && context.cwd)
      this.#place = { cwd: textOf(context.cwd), branch: textOf(context.branch) };
    if (line.type === "subagent.started") this.#subagentTypes.set(line.agentId, textOf(data.agentType));
    if (!this.#session) return [];
    const timeMicros = parseTimeMicros(textOf(line.timestamp) ?? "");
    const said = { session: this.#session, timeMicros, lineId: textOf(line.id) };
    switch (line.type) {
      case "user.message": {
        const text = line.agentId || data.source ? undefined : textOf(data.content);
        return text ? [{ type: "prompt", ...said, ...this.#place, text }] : [];
      }
      case "session.usage_record":
        return [replyOf(objectOf(data.usage), said)];
      case "tool.execution_start":
        return this.#call(data, textOf(line.agentId), said);
      case "tool.execution_complete":
        return this.#result(data, said);
      case "system.notification": {
        const { type, shellId, exitCode } = objectOf(data.kind);
        const callId = String(type).startsWith("shell_") ? this.#running.get(shellId) : undefined;
        return callId ? [{ type: "ending", ...said, callId, outcome: exited(exitCode) }] : [];
      }
      default:
        return [];
    }
  }

  flush(): Fact[] {
    return [];
  }

  /** Its hooks give no call id, so neither does this. The two are matched by their input. */
  #call(data: Line, subagentId: string | undefined, said: Said): Fact[] {
    const name = textOf(data.toolName);
    if (!name) return [{ type: "nameless_call" }];
    // When work ends in the background, the client reads its output in a call that no model asked for.
    if (name.startsWith("read_") && data.model === undefined) return [];
    const subagent = subagentId && (this.#subagentTypes.get(subagentId) ?? "subagent");
    const use = { ...describeTool(copilotTools, hookNameOf(name), data.arguments), subagent, subagentId };
    this.#open.set(data.toolCallId, use);
    return [{ type: "call", ...said, ...this.#place, key: data.toolCallId, use }];
  }

  #result({ toolCallId: key, success, result, error, shellExecution }: Line, { timeMicros }: Said): Fact[] {
    const use = this.#open.get(key);
    this.#open.delete(key);
    if (!use) return [];
    const text = textOf(objectOf(result).content) ?? "";
    const shellId = use.shell === undefined ? undefined : runningShellIn(text);
    if (shellId !== undefined) this.#running.set(shellId, String(key));
    const { exitCode } = objectOf(shellExecution);
    const { code, message } = objectOf(error);
    const failure: Outcome = code === "denied" || code === "rejected" ? stopped : toolError;
    const ending = use.shell !== undefined && typeof exitCode === "number" ? exited(exitCode) : successOf(use, text);
    return [
      {
        type: "result",
        key,
        timeMicros,
        ...(success === true ? { outcome: ending, output: text } : { outcome: failure, output: message }),
      },
    ];
  }
}

function replyOf(usage: Line, said: Said): Fact {
  const model = textOf(usage.model);
  const tokens = {
    inputTokens: countIn(usage.inputTokens),
    outputTokens: countIn(usage.outputTokens),
    cacheReadTokens: countIn(usage.cacheReadTokens),
    cacheWriteTokens: countIn(usage.cacheWriteTokens),
  };
  const startMicros = said.timeMicros && said.timeMicros - Math.round((millisOf(usage.duration) ?? 0) * 1000);
  const reply = { ...emptyReply(), id: textOf(usage.apiCallId), model, tokens };
  return { type: "reply", ...said, startMicros, vendor: vendorOfModel(model), reply };
}
