// A coding agent's session with its details and content, written straight into a home.
import { locateHome } from "../../infra/home.js";
import { type Details, encodeDetails } from "../../ledger/details/format.js";
import { sessionPseudonym } from "../../ledger/digests.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { installedEvent } from "../../ledger/state/installs.js";
import { openVault } from "../../ledger/vault/writer.js";
import { encodeEvent } from "../../proto/event.js";
import { anthropic } from "./dialects/anthropic.js";
import type { WrittenLog } from "./written-log.js";

interface Step extends Details {
  input?: object;
  /** Fields of its outcome. */
  outcome?: object;
  /** The gate's reasons. */
  denied?: string[];
  subagent?: string;
}

export class ScriptedSession {
  readonly id: string;
  readonly #vault;
  #serial = 0;

  constructor(
    readonly log: WrittenLog,
    readonly rawId: string,
    readonly agent = "claude-code",
    readonly cwd = "/home/ann/shop",
    public clock = Date.now(),
    readonly stepMillis = 1,
  ) {
    this.id = sessionPseudonym(log.key.split("+")[0]!, rawId);
    this.#vault = openVault(locateHome(log.store.home.root), { capture: true, maxMegabytes: 16 })!;
  }

  /** Logs that the agent has a hook, so that a call which it misses is a gap. */
  hooked(project = "shop"): this {
    const digests = { handlers: "", script: "", fallback: "" };
    const ids = { id: `hk_${this.agent}`, leaseId: `ls_${this.agent}`, agent: this.agent };
    const terms = { ...ids, provider: "claude-code", mode: "observe", scope: "project", content: "details" } as const;
    this.log.record(
      installedEvent({ ...terms, project, events: [], digests }, loadKeyring(this.log.store.home).auditor),
    );
    this.clock = Math.max(this.clock, Date.now() + 5);
    return this;
  }

  prompt(prompt: string): this {
    const details = encodeDetails({ prompt, cwd: this.cwd, branch: "main" });
    return this.#emit("hook", { kind: "session", phase: "note", cause: "prompt" }, { prompt: details });
  }

  step(name: string, { input, outcome, denied, subagent, ...details }: Step): this {
    const actionId = `${this.rawId}.${name}.${this.#serial}`;
    const call = { kind: "tool", actionId, name, callId: actionId, project: this.cwd.split("/").at(-1) };
    const parts = {
      details: encodeDetails({ cwd: this.cwd, ...details }),
      ...(input && { request: JSON.stringify(input) }),
    };
    this.#emit("hook", { ...call, phase: "requested", tool: { subagent } }, parts);
    if (denied) this.#emit("hook", { ...call, phase: "decided", decision: { ruling: "deny", reasons: denied } });
    return this.#emit("hook", { ...call, phase: denied ? "denied" : "completed", cause: denied?.[0], ...outcome });
  }

  /** A streamed call through the gateway. `asksFor` is a tool that no hook then sees. */
  reply(text: string, costUsd: number, asksFor?: string): this {
    const [actionId, model] = [`${this.rawId}.model.${this.#serial}`, "claude-sonnet-4-5"];
    const call = { kind: "llm", actionId, name: model, adapter: "claude-code" };
    const usage = { input: Math.round(costUsd * 300_000), output: Math.round(costUsd * 7000), cached: 0 };
    const request = JSON.stringify({ system: "Be careful.", messages: [{ role: "user", content: "Go on" }] });
    const response = anthropic.stream({ model, serial: 1, text, calls: [], usage }, {}).join("");
    const toolRequests = asksFor ? [{ callId: "toolu_unseen", name: asksFor }] : undefined;
    const llm = { model, inputTokens: usage.input, outputTokens: usage.output, costUsd, toolRequests };
    this.#emit("gateway", { ...call, phase: "requested" }, { request });
    return this.#emit("gateway", { ...call, phase: "completed", llm }, { response });
  }

  async end(): Promise<this> {
    this.#emit("hook", { kind: "session", phase: "note", cause: "session_ended" });
    await this.#vault.sync();
    await this.log.commit();
    return this;
  }

  #emit(channel: "hook" | "gateway", fields: any, parts: Record<string, string> = {}): this {
    this.#serial += 1;
    this.clock += this.stepMillis * (1 + ((this.#serial * 7) % 5));
    const owner = { actionId: fields.actionId ?? "", sessionId: this.id };
    const content = Object.entries(parts).map(([role, text]) => this.#vault.store(owner, role, text));
    const event = {
      id: `${this.rawId}.${this.#serial}`,
      sessionId: this.id,
      timeMicros: this.clock * 1000,
      content,
      ...fields,
    };
    this.log.sequencer.accept({ agent: this.agent, channel, events: [{ bytes: encodeEvent(event) }] });
    return this;
  }
}
