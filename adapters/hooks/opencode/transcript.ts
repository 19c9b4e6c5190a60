// opencode's transcripts. A line is one row of its database, as database.ts gives it, or a reply that the plugin saw.
import { emptyReply } from "../../../ingest/edge/gateway/vendor.js";
import type { Fact, TranscriptDialect } from "../../../ingest/edge/transcripts/facts.js";
import { countIn, sumOf } from "../../vendors/document.js";
import { vendorOfModel } from "../model-vendor.js";
import { objectOf, textOf } from "../tools.js";
import { rowsOf } from "./database.js";
import { launchedBy, opencodeFailureOf, opencodeSuccessOf, opencodeUseOf, promptIn } from "./payloads.js";

type Line = Record<string, unknown>;

export const opencodeTranscripts = (folder: TranscriptDialect["folder"]): TranscriptDialect => ({
  provider: "opencode",
  vendor: "openai",
  format: "opencode-transcript",
  folder,
  fileName: /(^|\/)opencode[^/]*\.db$/,
  lines: rowsOf,
  subagentFolder: () => undefined,
  parser: () => ({ read, flush: () => [] }),
});

const microsOf = (millis: unknown): number | undefined => (countIn(millis) ? Number(millis) * 1000 : undefined);

function read(line: Line): Fact[] {
  const session = textOf(line.session);
  if (!session) return [];
  const said = { session, lineId: textOf(line.id), cwd: textOf(line.cwd) };
  if (line.reply) return replyOf(objectOf(line.reply), said);
  const part = objectOf(line.part);
  if (part.type !== "tool") {
    const text = line.role === "user" && !line.subagentId && promptIn([part]);
    return text ? [{ type: "prompt", ...said, timeMicros: microsOf(line.time), text }] : [];
  }
  const { status, input, output, error, metadata, time } = objectOf(part.state);
  const use = opencodeUseOf({ ...line, tool: part.tool, callID: part.callID, args: input });
  if (!use) return [{ type: "nameless_call" }];
  const { start = line.time, end } = objectOf(time);
  const call: Fact = { type: "call", ...said, timeMicros: microsOf(start), key: line.id, use };
  if (status !== "completed" && status !== "error") return [call];
  const outcome =
    status === "error" ? opencodeFailureOf(textOf(error) ?? "") : opencodeSuccessOf(use, output, objectOf(metadata));
  const launchedId = launchedBy(use, objectOf(metadata));
  return [
    call,
    { type: "result", key: line.id, timeMicros: microsOf(end), outcome, output: output ?? error, launchedId },
  ];
}

/** It counts cached input apart from the rest, and reasoning apart from the output. */
function replyOf({ modelID, tokens, time }: Line, said: { session: string; lineId: string | undefined }): Fact[] {
  const { input, output, reasoning, cache } = objectOf(tokens);
  const { read: cacheRead, write: cacheWrite } = objectOf(cache);
  const { created, completed } = objectOf(time);
  const counts = {
    inputTokens: sumOf(input, cacheRead, cacheWrite),
    outputTokens: sumOf(output, reasoning),
    cacheReadTokens: countIn(cacheRead),
    cacheWriteTokens: countIn(cacheWrite),
  };
  if (!completed || !counts.inputTokens) return [];
  const model = textOf(modelID);
  const times = { startMicros: microsOf(created), timeMicros: microsOf(completed) };
  return [
    {
      type: "reply",
      ...said,
      ...times,
      vendor: vendorOfModel(model),
      reply: { ...emptyReply(), model, tokens: counts },
    },
  ];
}
