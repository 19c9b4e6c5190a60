import type { FastifyPluginAsync } from "fastify";
import { z } from "zod";
import { bodyOf } from "../../../infra/http.js";
import type { LedgerState } from "../../../ledger/state/ledger-state.js";
import { policyFold } from "../../../ledger/state/policy.js";
import { LedgerError } from "../../../proto/errors.js";
import { parsedJson } from "../../../proto/json.js";
import { builtInPolicy } from "../gate/built-in-policy.js";
import { policyOf } from "../gate/policy-file.js";
import type { ModelGuard } from "../gateway/guard.js";
import type { OpenCalls } from "./open-calls.js";
import type { RunState, SandboxedRun, SandboxPolicy } from "./run-state.js";

export interface SandboxRoutes {
  readonly state: LedgerState;
  readonly gate: Pick<ModelGuard, "admit">;
  readonly openCalls: OpenCalls;
}

const runShape = z.object({ agent: z.string(), sessionId: z.string(), actionId: z.string() });

/** The routes of the home's socket that a sandbox's wrapper calls. Nothing inside a sandbox reaches them. */
export const sandboxRoutes: FastifyPluginAsync<SandboxRoutes> = async (server, { state, gate, openCalls }) => {
  const policies = state.follow(policyFold);

  async function policyInForce(): Promise<SandboxPolicy> {
    const sealed = await policies.current();
    const { allow, paths } = sealed ? policyOf(sealed) : builtInPolicy();
    return { allow, paths };
  }

  async function stopOf(run: SandboxedRun, agents: readonly string[]): Promise<RunState["stop"]> {
    try {
      for (const agent of new Set([run.agent, ...agents]))
        await gate.admit({ ...run, agent, kind: "network", model: undefined });
      return undefined;
    } catch (error) {
      const { code, message } = LedgerError.of(error);
      return { code, message };
    }
  }

  server.post("/sandbox/policy", async (request): Promise<SandboxPolicy> => {
    const run = runIn(bodyOf(request));
    openCalls.follow(run.sessionId);
    // Asking the gate gives a laptop that has just woken its chance to fetch a newer policy.
    await stopOf(run, []);
    return policyInForce();
  });

  server.post("/sandbox/state", async (request): Promise<RunState> => {
    const run = runIn(bodyOf(request));
    const { agents, activity } = openCalls.follow(run.sessionId);
    const stop = await stopOf(run, agents);
    return { stop, hosts: (await policyInForce()).allow.hosts, activity };
  });
};

function runIn(body: Buffer): SandboxedRun {
  const run = runShape.safeParse(parsedJson(body)).data;
  if (run) return run;
  throw new LedgerError("usage", "the body is not a run. Give its agent, sessionId and actionId.");
}
