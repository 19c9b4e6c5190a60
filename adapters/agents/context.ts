import { posix } from "node:path";
import { LedgerError } from "../../proto/errors.js";
import type { Environment } from "./adapter.js";
import { endingOfReply, exchange, httpUrl, ruleFor } from "./network.js";
import type { Ending, Recorder, Step } from "./run-recorder.js";

export interface HttpRequest {
  readonly method?: string | undefined;
  readonly headers?: Record<string, string> | undefined;
  readonly body?: string | undefined;
}

/** A run's environment as an agent uses it. Every call is recorded as an action. */
export interface AgentContext {
  readonly environment: Environment;
  /** Aborts when the run times out, is cancelled or ends. */
  readonly signal: AbortSignal;
  readFile(path: string): Promise<string>;
  writeFile(path: string, content: string): Promise<void>;
  listFiles(): Promise<string[]>;
  /** Throws if the network rules deny it. */
  request(url: string, request?: HttpRequest): Promise<{ status: number; body: string }>;
  recall(key: string): Promise<string | undefined>;
  remember(key: string, value: string): Promise<void>;
  /** Records a message to another agent. `deliver` sends it, and may return the reply. */
  message<Reply = void>(
    to: string,
    content: unknown,
    deliver?: () => Reply | Promise<Reply>,
  ): Promise<Reply | undefined>;
  /** Records a check of `input`, and returns whether it passed. */
  guardrail(name: string, input: unknown, passes: () => boolean | Promise<boolean>): Promise<boolean>;
  /** Records any other action, such as a model call, around `work`. */
  record<T>(step: Step, work: () => T | Promise<T>, describe?: (result: T) => Ending): Promise<T>;
}

export function contextOf(recorder: Recorder, environment: Environment, signal: AbortSignal): AgentContext {
  const files = new Map(Object.entries(environment.files ?? {}).map(([path, text]) => [posix.normalize(path), text]));
  const memory = new Map(Object.entries(environment.memory ?? {}));
  const record: AgentContext["record"] = (step, work, describe) => recorder.around(step, () => work(), describe);

  function read(path: string): string {
    const text = files.get(posix.normalize(path));
    if (text !== undefined) return text;
    throw new LedgerError("not_found", `there is no file ${path}. List the files to see what there is.`);
  }

  async function request(address: string, init: HttpRequest = {}): Promise<{ status: number; body: string }> {
    const method = (init.method ?? "GET").toUpperCase();
    // The host is left out of the name, since a host name can carry a secret out.
    return recorder.around(
      { kind: "network", name: /^[A-Z]{3,7}$/.test(method) ? method : "OTHER", input: { url: address, ...init } },
      (action) => {
        const url = httpUrl(address, "the address");
        const rule = ruleFor(environment.network ?? [], url);
        if (rule?.action !== "allow") {
          action.deny(rule ? "network_rule" : "no_network_rule");
          throw new LedgerError("action_denied", `the network rules deny ${url.host}. Use a host that they allow.`);
        }
        action.decide("allow", "network_rule");
        return rule.response ? { status: 200, ...rule.response } : exchange(url, { ...init, method, signal });
      },
      endingOfReply,
    );
  }

  return {
    environment,
    signal,
    record,
    request,
    readFile: (path) => record({ kind: "file", name: "read", input: { path } }, () => read(path)),
    writeFile: (path, content) =>
      record({ kind: "file", name: "write", input: { path, content } }, () => {
        files.set(posix.normalize(path), content);
      }),
    listFiles: () => record({ kind: "file", name: "list" }, () => [...files.keys()].sort()),
    recall: (key) => record({ kind: "memory", name: "read", input: { key } }, () => memory.get(key)),
    remember: (key, value) =>
      record({ kind: "memory", name: "write", input: { key, value } }, () => {
        memory.set(key, value);
      }),
    message: (to, content, deliver) => record({ kind: "message", name: to, input: content }, async () => deliver?.()),
    guardrail: (name, input, passes) => recordGuardrail(recorder, name, input, passes, (passed) => passed),
  };
}

/** A guardrail is an action of its own, which ends `denied` when it trips. */
export function recordGuardrail<T>(
  recorder: Recorder,
  name: string,
  input: unknown,
  check: () => T | Promise<T>,
  passed: (result: T) => boolean,
): Promise<T> {
  return recorder.around({ kind: "security", name: `guardrail:${name}`, input }, async (action) => {
    const result = await check();
    if (passed(result)) action.decide("allow", "guardrail");
    else action.deny("guardrail");
    return result;
  });
}
