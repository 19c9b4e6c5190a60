import { expect, test } from "vitest";
import { z } from "zod";
import { complete, create, generate, send, subjects, trialOf, vendorOf } from "../../../test/support/intents.js";
import { workCreate } from "../capabilities/work.js";
import { ProviderError } from "../failure.js";
import { Trial } from "../harness/trial.js";
import { defineProvider } from "../manifest.js";
import { implement, type Provider } from "../provider.js";
import { githubProvider } from "../providers/github.js";
import { Providers } from "./providers.js";
import { Runtime, type RuntimeSettings } from "./runtime.js";

const altered = ({ runtime }: Trial, change: Partial<RuntimeSettings>) =>
  new Runtime({ ...runtime.settings, ...change });
const only = ({ runtime }: Trial, ...all: Provider[]) => ({
  providers: new Providers(all, runtime.settings.variables),
});

/** A provider of `work.create` that does as it is told. */
function scripted(execute: (call: any) => any): Trial {
  const handler = implement(workCreate, {
    execute: async (_, call) => execute(call),
    reconcile: async () => undefined,
  });
  const provider = defineProvider({ id: "own", credential: "${KEY}", implements: [handler], health: async () => {} });
  return new Trial({ token: "a-long-secret/1" } as any, provider);
}
const output = { work: { ref: "resource://own/1", created_at: "2026-01-01T00:00:00Z" } };

test("the request is logged before the vendor hears of it, and nothing is sent if it cannot be", async () => {
  const trial = await trialOf("github");
  const { intentLog } = trial.runtime.settings;
  const record = () => Promise.reject(new ProviderError("ledger_unavailable", "down"));
  const result = await altered(trial, { intentLog: { ...intentLog, record } }).execute({ actor: "a", ...create() });
  expect(result).toMatchObject({ status: "denied", error: { code: "ledger_unavailable", retryable: true } });
  expect(trial.vendor.requests).toEqual([]);
});

test("what was never sent has no evidence, and the same key may try again", async () => {
  const trial = await trialOf("github");
  const closed = await vendorOf(subjects.github.vendor());
  await closed.close();
  const intent = { actor: "harness", idempotencyKey: "the key", ...create() };
  const first = await altered(trial, only(trial, subjects.github.provider(closed.url))).execute(intent);
  expect(first).toMatchObject({
    status: "failed",
    evidence: undefined,
    error: { code: "provider_unavailable", retryable: true },
  });
  expect(await trial.execute(intent)).toMatchObject({ status: "completed", actionId: `${first.actionId}.2` });
});

test("a repeat gets the first call's output from the log, and asks the vendor nothing", async () => {
  const trial = await trialOf("slack");
  const first = await trial.execute(send());
  expect(await trial.execute(send())).toEqual({ ...first, repeated: true });
  expect(trial.vendor.requests).toHaveLength(1);
});

test("a repeated model call is not paid for twice, and the log cannot give its answer again", async () => {
  const trial = await trialOf("openai");
  await trial.execute(generate());
  expect(await trial.execute(generate())).toMatchObject({ status: "completed", repeated: true, output: undefined });
  expect(trial.vendor.effects).toBe(1);
});

test("a key cannot be used for another request, and calls without a key each have an effect", async () => {
  const trial = await trialOf("github");
  await trial.execute(create());
  expect(await trial.execute(create({ title: "Another" }))).toMatchObject({
    status: "denied",
    error: { code: "invalid_request" },
  });
  for (const _ of [1, 2]) await trial.execute({ ...create(), idempotencyKey: undefined });
  expect(trial.vendor.effects).toBe(3);
});

test("absence proves failure only after the settle window, and until then a retry sends nothing", async () => {
  const trial = await trialOf("github");
  trial.vendor.inject({ status: 503 });
  expect(await trial.execute(create())).toMatchObject({ status: "unknown", error: { retryable: false } });
  expect(await trial.execute(create())).toMatchObject({ status: "unknown", repeated: true });
  expect(trial.vendor.effects).toBe(0);
  expect(await trial.reconcileLater()).toMatchObject([{ status: "failed", error: { retryable: true } }]);
  expect([(await trial.execute(create())).status, trial.vendor.effects]).toEqual(["completed", 1]);
});

test("absence from another repository, after a change of configuration, proves nothing", async () => {
  const trial = await trialOf("github");
  trial.vendor.inject({ status: 500 });
  await trial.execute(create());
  const moved = githubProvider({ url: trial.vendor.url, credential: "${KEY}", repository: "acme/other" });
  const later = altered(trial, { ...only(trial, moved), now: () => Date.now() + 3_600_000 });
  expect(await later.reconcile()).toMatchObject([{ status: "unknown", error: { code: "config_invalid" } }]);
});

test("a dispatch that ends after its attempt was settled as failed puts the conflict in the log", async () => {
  const trial = scripted(async () => {
    await trial.reconcileLater();
    return { output, evidence: { type: "provider_receipt" } };
  });
  expect((await trial.execute(create())).status).toBe("completed");
  expect(trial.log.map(({ phase }) => phase)).toEqual(["requested", "failed", "completed"]);
  expect(await trial.execute(create())).toMatchObject({ status: "completed", repeated: true });
});

test("the caller hears of an effect even if its outcome cannot be logged, and reconciling logs it later", async () => {
  const trial = await trialOf("github");
  const intentLog = {
    ...trial.runtime.settings.intentLog,
    recordOrSpool: () => Promise.reject(new Error("disk full")),
  };
  const result = await altered(trial, { intentLog }).execute({ actor: "a", ...create() });
  expect(result).toMatchObject({ status: "completed", warnings: ["outcome_not_logged"] });
  expect(await trial.runtime.reconcile()).toMatchObject([{ actionId: result.actionId, output: result.output }]);
});

test("the first provider that fits is chosen, and a reference goes to the one that owns it", async () => {
  const [hub, lab] = [await trialOf("github"), await trialOf("gitlab")];
  const both = [subjects.gitlab.provider(lab.vendor.url), subjects.github.provider(hub.vendor.url)];
  const runtime = altered(hub, only(hub, ...both));
  expect((await runtime.execute({ actor: "a", ...create() })).provider).toBe("gitlab");
  const result = await runtime.execute({ actor: "a", ...complete("resource://github/acme/app/issues/1") });
  expect(result).toMatchObject({ status: "completed", provider: "github" });
});

const attachments = [{ name: "a", media_type: "text/plain", uri: "https://example.com/a" }];
const crowd = Array.from({ length: 25 }, (_, n) => `identity://user/${n}`);

test.each([
  [{ ...send(), profile: "email" }, "unsupported_profile", /"email"/],
  [{ ...send(), traits: ["delivery_receipt"] }, "missing_trait", /"delivery_receipt"/],
  [send({ attachments }), "missing_trait", /"attachments"/],
  [{ ...send(), claims: ["delivery"] }, "evidence_missing", /"delivery"/],
  [send({ content: undefined }), "invalid_request", /content or data/],
  [send({ channel: "C1" }), "invalid_request", /channel/],
  [send({ recipients: ["identity://user/bob"] }), "invalid_request", /bob is not mapped/],
  [send({ recipients: crowd }), "invalid_request", /limit of 24/],
  [create(), "unknown_capability", /work.create/],
])("%j is denied as %s, and the denial is logged", async (intent, code, message) => {
  const trial = await trialOf("slack");
  expect(await trial.execute(intent)).toMatchObject({
    status: "denied",
    error: { code, message: expect.stringMatching(message) },
  });
  expect(trial.log).toMatchObject([{ phase: "requested" }, { phase: "denied", cause: code }]);
  expect(trial.vendor.requests).toEqual([]);
});

test.each([null, {}, { ...create(), actor: "a", provider: "github" }, { ...create(), actor: "a", input: "text" }])(
  "the malformed intent %j is denied, and nothing is thrown",
  async (intent) => {
    const { runtime } = await trialOf("github");
    expect(await runtime.execute(intent as any)).toMatchObject({
      status: "denied",
      error: { code: "invalid_request" },
    });
  },
);

test.each([
  ["triage", "completed"],
  ["identity://agent/triage", "completed"],
  ["triage-2", "denied"],
  ["reader", "denied"],
  ["identity://user/42", "completed"],
  ["identity://user/43", "denied"],
])("under grants, the actor %s is %s", async (actor, status) => {
  const grants = [
    { actors: ["triage", "identity://user/*"], capabilities: ["work.*"] },
    { actors: ["reader"], capabilities: ["reasoning.*", "work.assign"] },
  ];
  const runtime = altered(await trialOf("github"), { grants, actors: { "identity://user/42": "ada" } });
  const result = await runtime.execute({ actor, ...create() });
  expect([result.status, result.error?.code]).toEqual([status, status === "denied" ? "authority_denied" : undefined]);
});

test("a credential is read at dispatch, and a missing one is named", async () => {
  const trial = await trialOf("github");
  const env: Record<string, string> = {};
  const runtime = altered(trial, { variables: (name) => env[name] });
  const error = {
    code: "credential_unavailable",
    message: expect.stringContaining("RUNTIME_SECRET_ORGANIZATION_PROVIDERS_VENDOR"),
  };
  expect(await runtime.execute({ actor: "a", ...create() })).toMatchObject({ status: "failed", error });
  env.RUNTIME_SECRET_ORGANIZATION_PROVIDERS_VENDOR = `${trial.vendor.token}\n`;
  expect((await runtime.execute({ actor: "a", ...create() })).status).toBe("completed");
});

test("a secret that a careless provider lets slip reaches neither the result nor the log", async () => {
  const leaks = [
    (call: any) => Promise.reject(new Error(`GET /?key=${encodeURIComponent(call.credential())}\n${"x".repeat(999)}`)),
    (call: any) => ({ output, evidence: { type: "provider_receipt", resource: `x:${call.credential()}` } }),
  ];
  for (const leak of leaks) {
    const trial = scripted(leak);
    const result = await trial.execute(create());
    expect(JSON.stringify(result)).toContain("[redacted]");
    expect(JSON.stringify([result, trial.log])).not.toContain("a-long-secret");
    expect(result.error?.message.length ?? 0).toBeLessThanOrEqual(512);
  }
});

test.each([
  ["no evidence", () => ({ output }), "evidence_missing"],
  ["output that breaks the schema", () => ({ output: {}, evidence: { type: "provider_receipt" } }), "execution_failed"],
  ["nothing", () => undefined, "execution_failed"],
  ["no answer by its deadline", () => new Promise(() => {}), "timeout"],
])("a mutation that gives %s is unknown", async (_, execute, code) => {
  const result = await scripted(execute).execute({ ...create(), timeoutMillis: code === "timeout" ? 300 : 20_000 });
  expect(result).toMatchObject({ status: "unknown", error: { code } });
});

test("a provider of one's own may add a capability in a namespace, and no other", async () => {
  const invoice = z.strictObject({ invoice: z.string() });
  const define = (id: string) => {
    const capability = { id, description: "Look up an invoice.", input: invoice, output: invoice, mutating: false };
    const handler = implement(capability, {
      execute: async (input) => ({ output: input, evidence: { type: "state_observation" } }),
    });
    return defineProvider({ id: "erp", implements: [handler], health: async () => {} });
  };
  expect(() => define("invoice.read")).toThrow(/no core capability/);
  const trial = new Trial({} as any, define("vendor.acme.invoice.read"));
  const result = await trial.execute({ capability: "vendor.acme.invoice.read", input: { invoice: "7" } });
  expect(result).toMatchObject({ status: "completed", output: { invoice: "7" } });
});
