// One tool call. In the protocol of 2026-07-28 it can take several requests: the server asks for input, or starts a task.
import { isObject } from "../../proto/fields.js";
import type { Ending, RecordedAction } from "../agents/run-recorder.js";
import { objectIn } from "../vendors/document.js";
import type { Message } from "./message-pipe.js";

export class ToolCall {
  readonly action: RecordedAction;
  readonly tool: string;
  readonly #serverName: () => string | undefined;
  #wasAsked = false;
  #wasDeclined = false;

  /** A server may give its name only with its first result, so the name is asked for at the end. */
  constructor(action: RecordedAction, tool: string, serverName: () => string | undefined) {
    this.action = action;
    this.tool = tool;
    this.#serverName = serverName;
  }

  /** Takes the client's answers to the server's questions. Only an answer from a person has an `action`. */
  answered(answers: readonly unknown[]): void {
    for (const { action } of answers.map(objectIn)) {
      this.#wasAsked ||= action !== undefined;
      this.#wasDeclined ||= action === "decline" || action === "cancel";
    }
  }

  /** Ends the call with the server's final reply. */
  settle({ result, error }: Message): void {
    const failure = isObject(result) ? result.isError === true && "tool_error" : "rpc_error";
    const output = error ?? result;
    // After a refusal, a result with no error may mean "cancelled" or "done anyway", and only its prose tells which.
    if (this.#wasDeclined) this.end({ phase: failure ? "failed" : "unknown", cause: "input_declined", output });
    else this.end(failure ? { phase: "failed", cause: failure, output } : { output });
  }

  end(ending: Ending): void {
    const tool = { type: "mcp", server: this.#serverName(), personAsked: this.#wasAsked || undefined };
    this.action.end({ ...ending, tool });
  }
}
