// Claude Code's transcripts: one file for a session, and one for each of its subagents.
import { dirname, join } from "node:path";
import { emptyReply } from "../../../ingest/edge/gateway/vendor.js";
import type { Outcome, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import type {
  Fact,
  PromptFact,
  ReplyFact,
  TranscriptDialect,
  TranscriptParser,
} from "../../../ingest/edge/transcripts/facts.js";
import { parseTimeMicros } from "../../../proto/time.js";
import { readMessage } from "../../vendors/anthropic.js";
import { countIn, sumOf } from "../../vendors/document.js";
import { claudeOutcomeOf, failureOf, isPersonsPrompt, launchedBy, useOf } from "../claude-dialect.js";
import { objectOf, textOf } from "../tools.js";
import { claudeTools } from "./tools.js";

type Line = Record<string, unknown>;

/** Claude Code's words for a call that a person, a rule, a hook or an interrupt kept from finishing. */
const stopped =
  /^(The user doesn't want to|Permission (to use|for this)|Claude requested permissions|PreToolUse:|\[Request interrupted)|^[^\n]* (needs|requires) approval\b/;

export const claudeTranscripts = (folder: TranscriptDialect["folder"]): TranscriptDialect => ({
  provider: "claude-code",
  vendor: "anthropic",
  format: "claude-transcript",
  folder,
  subagentFolder: (path, session) => join(dirname(path), session, "subagents"),
  parser: () => new Parser(),
});

class Parser implements TranscriptParser {
  readonly #uses = new Map<unknown, ToolUse>();
  /**
   * Prompts are held until their reply comes, because only the reply shows whether a fork copied them from its parent.
   */
  #prompts: PromptFact[] = [];
  /** A reply has a line for each of its blocks, and the last has its whole usage. */
  #reply: ReplyFact | undefined;
  #askedAtMicros: number | undefined;
  #lastMicros: number | undefined;
  #isFork = false;

  read(line: Line): Fact[] {
    const own = textOf(line.sessionId);
    if (own && line.type === "cost-state") return this.#isFork ? [] : [totalsOf(line, own, this.#lastMicros)];
    if (own && line.type === "queue-operation") return endingIn(line, own);
    if (!own || (line.type !== "user" && line.type !== "assistant")) return [];
    const message = objectOf(line.message);
    const blocks = [message.content].flat().map(objectOf);
    const session = textOf(line.requestSessionId) ?? own;
    this.#isFork ||= session !== own;
    const timeMicros = parseTimeMicros(textOf(line.timestamp) ?? "");
    this.#lastMicros = timeMicros;
    const branch = line.gitBranch === "HEAD" ? undefined : textOf(line.gitBranch);
    const said = { session, timeMicros, lineId: textOf(line.uuid), cwd: textOf(line.cwd), branch };

    if (line.type === "user") {
      this.#askedAtMicros = timeMicros;
      const text = textOf(message.content) ?? blocks.flatMap((block) => textOf(block.text) ?? []).join("\n");
      const isTyped = !line.isSidechain && !line.isMeta && !line.isCompactSummary && line.promptSource !== "system";
      const results = blocks.filter(({ type }) => type === "tool_result");
      if (isTyped && results.length === 0 && isPersonsPrompt(text))
        this.#prompts.push({ type: "prompt", ...said, text });
      return results.flatMap((block) => this.#result(block, line.toolUseResult, timeMicros));
    }

    const facts: Fact[] = this.#prompts.splice(0).map((prompt) => ({ ...prompt, session }));
    // The client makes up a message of its own for an error, with no model behind it.
    if (message.usage && message.model !== "<synthetic>") {
      const reply = emptyReply();
      readMessage(reply, { ...message, type: "message" });
      const earlier = this.#reply;
      const isSame = earlier !== undefined && reply.id !== undefined && earlier.reply.id === reply.id;
      if (earlier && !isSame) facts.push(earlier);
      this.#reply = isSame
        ? { ...earlier, reply }
        : { type: "reply", ...said, startMicros: this.#askedAtMicros, reply };
    }
    for (const block of blocks.filter(({ type }) => type === "tool_use")) {
      const call = { tool_name: block.name, tool_input: block.input, tool_use_id: block.id };
      const by = { agent_id: line.isSidechain && (line.agentId ?? true), agent_type: line.attributionAgent };
      const use = useOf(claudeTools, call, by);
      if (use) this.#uses.set(block.id, use);
      facts.push(use ? { type: "call", ...said, key: block.id, use } : { type: "nameless_call" });
    }
    return facts;
  }

  flush(isOver: boolean): Fact[] {
    // The reply is kept after it is reported, so that a later line of it repeats the same model call and does not add
    // one.
    const reply = this.#reply && (isOver || this.#reply.reply.finishReason) ? [this.#reply] : [];
    return [...(isOver ? this.#prompts.splice(0) : []), ...reply];
  }

  #result(
    { tool_use_id: key, is_error: isError, content }: Line,
    response: unknown,
    timeMicros: number | undefined,
  ): Fact[] {
    const use = this.#uses.get(key);
    if (!use) return [];
    this.#uses.delete(key);
    const text = textOf(content) ?? textOf(objectOf([content].flat()[0]).text) ?? "";
    const outcome = isError === true ? errorOf(use, text) : claudeOutcomeOf(use, response);
    const isUnhooked = isError === true && text.startsWith("<tool_use_error>");
    return [
      { type: "result", key, timeMicros, outcome, output: content, launchedId: launchedBy(use, response), isUnhooked },
    ];
  }
}

function errorOf(use: ToolUse, text: string): Outcome {
  const failure = failureOf(use, text);
  return failure.exitCode === undefined && stopped.test(text) ? { phase: "unknown", cause: "stopped" } : failure;
}

const endings = new Map<unknown, Outcome>([
  ["completed", { phase: "completed" }],
  ["failed", { phase: "failed", cause: "tool_error" }],
  ["killed", { phase: "failed", cause: "cancelled" }],
]);

/** When a subagent or a command in the background ends, the client queues a notice for the model. */
function endingIn({ content, timestamp }: Line, session: string): Fact[] {
  const notice = /^<task-notification>\n.*\n<tool-use-id>(.+)<\/tool-use-id>\n(?:.*\n)?<status>(\w+)</;
  const [, callId, status] = notice.exec(textOf(content) ?? "") ?? [];
  const outcome = endings.get(status);
  const timeMicros = parseTimeMicros(textOf(timestamp) ?? "");
  return callId && outcome ? [{ type: "ending", session, timeMicros, callId, outcome }] : [];
}

/**
 * A session's token totals. A fork's totals include its parent's, so they are useful only for a session that is not a
 * fork.
 */
function totalsOf({ modelUsage }: Line, session: string, timeMicros: number | undefined): Fact {
  const tokens = Object.entries(objectOf(modelUsage)).map(([model, counts]) => {
    const {
      inputTokens,
      outputTokens,
      cacheReadInputTokens: read,
      cacheCreationInputTokens: written,
    } = objectOf(counts);
    const all = { inputTokens: sumOf(inputTokens, read, written), outputTokens: countIn(outputTokens) };
    return [model, { ...all, cacheReadTokens: countIn(read), cacheWriteTokens: countIn(written) }] as const;
  });
  return { type: "totals", session, timeMicros, tokens: new Map(tokens) };
}
