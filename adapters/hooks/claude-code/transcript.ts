// Claude Code's transcripts, as the events that its hooks would have given.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { readLines } from "../../../infra/user-files.js";
import { candidateOf } from "../../../ingest/admission.js";
import type { Outcome, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import { outcomeFacts, requestFacts } from "../../../ingest/edge/hooks/sighting.js";
import type { ImportContext, ImportFormat, ImportItem } from "../../../ingest/import/format.js";
import { derivedId, digestSource, sessionPseudonym } from "../../../ledger/digests.js";
import { openEvidence } from "../../../ledger/evidence.js";
import { LedgerError } from "../../../proto/errors.js";
import { type Event, encodeEvent } from "../../../proto/event.js";
import { refused } from "../../../proto/receipt.js";
import { parseTimeMicros } from "../../../proto/time.js";
import { claudeOutcomeOf, failureOf, useOf } from "../claude-dialect.js";
import { objectOf, textOf } from "../tools.js";
import { claudeTools } from "./client.js";

const lineBytes = 64 * 1024 * 1024;

/** Claude Code's words for a call that a person, a rule, a hook or an interrupt kept from finishing. */
const stopped =
  /^(The user doesn't want to|Permission (to use|for this)|Claude requested permissions|PreToolUse:|\[Request interrupted)|^[^\n]* (needs|requires) approval\b/;

interface OpenCall {
  readonly use: ToolUse;
  readonly shared: Pick<Event, "actionId" | "callId" | "sessionId" | "name" | "adapter">;
  readonly where: string;
}

/** One transcript, or a folder such as ~/.claude/projects. */
export const claudeTranscriptFormat: ImportFormat = {
  async *read(path, context) {
    const isHooked = hookedCalls(context);
    if (path === "-" || !statSync(path).isDirectory()) return yield* readTranscript(path, "", context, isHooked);
    const names = readdirSync(path, { recursive: true, encoding: "utf8" }).filter((name) =>
      /\.jsonl(\.gz)?$/.test(name),
    );
    for (const name of names.sort()) {
      try {
        yield* readTranscript(join(path, name), `${name} `, context, isHooked);
      } catch (error) {
        yield { where: name, candidate: refused(error) };
      }
    }
  },
};

async function* readTranscript(
  path: string,
  prefix: string,
  context: ImportContext,
  isHooked: (sessionId: string, callId: string) => boolean,
): AsyncGenerator<ImportItem> {
  const open = new Map<unknown, OpenCall>();
  const item = ({ shared }: OpenCall, where: string, label: string, facts: Partial<Event>): ImportItem => {
    if (isHooked(shared.sessionId ?? "", shared.callId ?? "")) return { where, candidate: "known" };
    const id = `${shared.actionId}.${label}`;
    // The source leaves out what a later version may classify differently, so importing again stays a repeat.
    const source = JSON.stringify([id, facts.inputDigest, facts.outputDigest]);
    const encode = () => ({
      bytes: encodeEvent({ id, kind: "tool", ...shared, ...facts }),
      sourceDigest: digestSource(context.digestKey, source),
    });
    return { where, candidate: candidateOf(encode) };
  };
  const abandoned = (call: OpenCall): ImportItem =>
    item(call, call.where, "unreported", { phase: "unknown", cause: "no_result" });

  for await (const { number, text } of readLines(path, lineBytes, context.onProgress)) {
    const where = `${prefix}line ${number}`;
    const line = parseLine(text);
    if (!line)
      yield {
        where,
        candidate: refused(new LedgerError("json_invalid", "this line is not JSON, or is cut short. Check the file.")),
      };
    const session = textOf(line?.sessionId);
    const { content } = objectOf(line?.message);
    if (!line || !session || !Array.isArray(content)) continue;
    const sessionId = sessionPseudonym(context.origin, session);
    const timeMicros = parseTimeMicros(textOf(line.timestamp) ?? "");

    for (const block of content.map(objectOf)) {
      const call = { tool_name: block.name, tool_input: block.input, tool_use_id: block.id };
      const use =
        block.type === "tool_use" &&
        useOf(claudeTools, call, { agent_id: line.isSidechain, agent_type: line.attributionAgent });
      const answered = block.type === "tool_result" ? open.get(block.tool_use_id) : undefined;
      if (use) {
        const facts = requestFacts(use, context, sessionId);
        const { callId, name } = facts;
        const actionId = derivedId("act", context.agent, sessionId, callId ?? "", textOf(line.uuid) ?? "");
        const opened = { use, where, shared: { actionId, callId, sessionId, name, adapter: "claude-code" } };
        const replaced = open.get(block.id);
        if (replaced && replaced.shared.actionId !== actionId) yield abandoned(replaced);
        open.set(block.id, opened);
        yield item(opened, where, "requested", { phase: "requested", timeMicros, ...facts });
      } else if (block.type === "tool_use") {
        yield {
          where,
          candidate: refused(new LedgerError("event_invalid", "this tool call has no name. Check the file.")),
        };
      } else if (answered) {
        open.delete(block.tool_use_id);
        const outcome = outcomeOf(answered.use, block, line.toolUseResult);
        yield item(answered, where, "result", {
          timeMicros,
          ...outcomeFacts(outcome, block.content, context, answered.shared),
        });
      }
    }
  }
  // If the session is still running, a later import settles these.
  for (const call of open.values()) yield abandoned(call);
}

function outcomeOf(use: ToolUse, { is_error: isError, content }: Record<string, unknown>, result: unknown): Outcome {
  if (isError !== true) return claudeOutcomeOf(use, result);
  const text = textOf(content) ?? textOf(objectOf([content].flat()[0]).text) ?? "";
  const failure = failureOf(use, text);
  return failure.exitCode === undefined && stopped.test(text) ? { phase: "unknown", cause: "stopped" } : failure;
}

function hookedCalls({ home }: ImportContext): (sessionId: string, callId: string) => boolean {
  const bySession = new Map<string, Set<string | undefined>>();
  return (sessionId, callId) => {
    let callIds = bySession.get(sessionId);
    if (!callIds) {
      const entries = [...openEvidence(home).find.session(sessionId)].filter(({ channel }) => channel === "hook");
      callIds = new Set(entries.map(({ event }) => event.callId));
      bySession.set(sessionId, callIds);
    }
    return callIds.has(callId);
  };
}

function parseLine(text: string | undefined): Record<string, unknown> | undefined {
  try {
    return objectOf(JSON.parse(text ?? ""));
  } catch {
    return undefined;
  }
}
