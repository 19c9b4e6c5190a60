import { z } from "zod";
import type { Capability, Fields } from "../capabilities/capability.js";
import { ProviderError } from "../failure.js";
import { implementOffers, offerSchema } from "../hosting/offers.js";
import * as wire from "../hosting/wire.js";
import type { Call, Completion, Handler, Provider, RemoteProvider } from "../provider.js";
import { evidenceSchema } from "../runtime/dispatch.js";
import { bearer, exchange } from "../vendor-http.js";
import { type ProviderSettings, remoteKey } from "./settings.js";

/** A provider behind the http/0.1 provider API, such as a sidecar. `credential` is the token that it asks of us. */
export function httpProvider(settings: ProviderSettings & { readonly url: string }): RemoteProvider {
  const { id = "http", url, credential, timeoutMillis } = settings;
  const { protocol } = wire;
  const headers = (secret: string | undefined) => ({ ...bearer(secret), [wire.protocolHeader]: protocol });
  const vendor = { name: id, url, headers };

  function handlerOf(capability: Capability): Handler {
    async function post(path: string, input: Fields, call: Call, deadline: number): Promise<wire.Answer> {
      const { actionId, actor, profile, traits } = call;
      const body: wire.Invocation = {
        ...{ protocol, invocation_id: actionId, execution_id: actionId, request_id: actionId },
        ...{ capability: { id: capability.id, version: "0.1.0" }, profile, traits: [...traits], input },
        idempotency_key: remoteKey(capability, call),
        deadline: new Date(deadline).toISOString(),
        actor: { ref: actor, type: actor.startsWith("identity://agent/") ? "agent" : undefined },
        evidence: { require: [...call.claims] },
      };
      const reply = wire.answerSchema.extend({ invocation_id: z.literal(actionId) });
      return (await exchange(vendor, call, { path, body, reply })).reply;
    }
    return {
      target: () => new URL(url).origin + new URL(url).pathname,
      async execute(input, call) {
        const answer = await post("/invocations", input, call, call.deadline);
        if (answer.status === "completed") return completionIn(answer);
        const { status, error, evidence } = answer;
        const circumstances = { uncertain: status !== "failed", answered: status === "failed" && !!evidence?.length };
        const message = call.redact(error?.message ?? `${id} has not finished it.`);
        throw new ProviderError(wire.wireCode(error?.code), message, circumstances);
      },
      // The log keeps only the input's references, so they stand in for it.
      async reconcile(facts, call) {
        const answer = await post(`/invocations/${call.actionId}/reconcile`, facts, call, call.attempt.deadline);
        if (answer.status === "completed") return completionIn(answer);
        if (answer.status === "failed" && answer.final) return undefined;
        throw new ProviderError("timeout", `${id} cannot tell yet: ${call.redact(answer.reason ?? "no reason given")}`);
      },
    };
  }

  const health: Provider["health"] = async (dispatch) => {
    const answer = z.object({ status: z.string(), detail: z.string().default("") });
    const { reply } = await exchange(vendor, dispatch, { path: "/health", reply: answer });
    if (reply.status === "ok") return;
    throw new ProviderError("provider_unavailable", dispatch.redact(`${id} is ${reply.status}. ${reply.detail}`));
  };

  const named = { id, credential, timeoutMillis };
  return {
    ...named,
    async connect(dispatch) {
      const manifest = z.object({ protocol: z.literal(protocol), implements: z.array(offerSchema) });
      const { reply } = await exchange(vendor, dispatch, { path: "/.well-known/runtime-provider", reply: manifest });
      return { ...named, implements: implementOffers(reply.implements, handlerOf), health };
    },
  };
}

function completionIn({ output = {}, evidence: items = [], extensions }: wire.Answer): Completion {
  const usable = items.flatMap(
    ({ subject, ...item }) => evidenceSchema.safeParse({ ...item, resource: subject?.ref }).data ?? [],
  );
  const [first] = usable;
  if (!first)
    throw new ProviderError("evidence_missing", "the provider claims success with no evidence.", { uncertain: true });
  const claims = [...new Set(usable.flatMap((item) => item.claims ?? []))];
  return { output, evidence: { ...first, claims }, warnings: extensions?.[wire.extension]?.warnings };
}
