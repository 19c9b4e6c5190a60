// Gemini CLI's transcripts. A message is written again, whole, each time that it changes.
import { basename, dirname, join } from "node:path";
import { emptyReply } from "../../../ingest/edge/gateway/vendor.js";
import type { Outcome } from "../../../ingest/edge/hooks/provider.js";
import type { Fact, TranscriptDialect, TranscriptParser } from "../../../ingest/edge/transcripts/facts.js";
import { parseTimeMicros } from "../../../proto/time.js";
import { countIn, objectsIn, sumOf } from "../../vendors/document.js";
import { describeTool, objectOf, textOf } from "../tools.js";
import { geminiOutcomeOf } from "./outcome.js";
import { geminiTools } from "./tools.js";

type Line = Record<string, unknown>;

export const geminiTranscripts = (folder: TranscriptDialect["folder"]): TranscriptDialect => ({
  provider: "gemini-cli",
  vendor: "gemini",
  format: "gemini-transcript",
  folder,
  subagentFolder: (path, session) => join(dirname(path), session),
  parser: (path) => new Parser(path),
});

class Parser implements TranscriptParser {
  readonly #path: string;
  readonly #finished = new Set<string>();
  #session: string | undefined;
  #isSubagent = false;
  #cwd: string | undefined;
  #askedAtMicros: number | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  read(line: Line): Fact[] {
    if (typeof line.sessionId === "string") {
      this.#isSubagent = line.kind === "subagent";
      // A subagent's file is in a folder that is named after its parent's session.
      this.#session = this.#isSubagent ? basename(dirname(this.#path)) : line.sessionId;
    }
    const session = this.#session;
    if (!session) return [];
    const timeMicros = parseTimeMicros(textOf(line.timestamp) ?? "");
    const said = { session, timeMicros, lineId: textOf(line.id), cwd: this.#cwd };
    if (line.type === "user") {
      this.#askedAtMicros = timeMicros;
      const text =
        textOf(line.content) ??
        objectsIn(line.content)
          .flatMap((part) => textOf(part.text) ?? [])
          .join("\n");
      // The client's own opening message is the only place that names the folder.
      const isOpening = text.startsWith("<session_context>");
      if (isOpening) this.#cwd = /Workspace Directories:\W*?- (\/.*)/.exec(text)?.[1];
      return text && !isOpening && !this.#isSubagent ? [{ type: "prompt", ...said, text }] : [];
    }
    if (line.type !== "gemini") return [];
    const { input, output, cached, thoughts, tool } = objectOf(line.tokens);
    const tokens = {
      inputTokens: sumOf(input, tool),
      outputTokens: sumOf(output, thoughts),
      cacheReadTokens: countIn(cached),
    };
    const reply = { ...emptyReply(), model: textOf(line.model), tokens };
    return [
      ...(line.tokens ? [{ type: "reply", ...said, startMicros: this.#askedAtMicros, reply } as const] : []),
      ...objectsIn(line.toolCalls).flatMap((call) => this.#call(call, said)),
    ];
  }

  flush(): Fact[] {
    return [];
  }

  /** Its hooks give no call id, so neither does this. The two are matched by their input. */
  #call(
    call: Line,
    said: { session: string; timeMicros: number | undefined; lineId: string | undefined; cwd: string | undefined },
  ): Fact[] {
    const key = `${said.lineId} ${call.id}`;
    const name = textOf(call.name);
    if (!name || !["success", "error", "cancelled"].includes(String(call.status)) || this.#finished.has(key)) return [];
    this.#finished.add(key);
    const use = { ...describeTool(geminiTools, name, call.args), subagent: this.#isSubagent ? "subagent" : undefined };
    const { output, error } = objectOf(objectOf(objectsIn(call.result)[0]?.functionResponse).response);
    const outcome: Outcome =
      call.status === "cancelled"
        ? { phase: "unknown", cause: "stopped" }
        : geminiOutcomeOf(use, { llmContent: output, error: call.status === "error" });
    const timeMicros = parseTimeMicros(textOf(call.timestamp) ?? "");
    return [
      { type: "call", ...said, lineId: key, key, use },
      // An invalid call fires no hook, and looks like any other error.
      { type: "result", key, timeMicros, outcome, output: output ?? error, isUnhooked: call.status !== "success" },
    ];
  }
}
