import { expect, test } from "vitest";
import { gone, sales, send, support, trialOf } from "../../../test/support/intents.js";
import { simulatedSlack } from "../harness/slack.js";

async function slack() {
  const api = simulatedSlack();
  const trial = await trialOf("slack", api);
  const chatter = (count: number): void => {
    for (let n = 0; n < count; n += 1) api.messages.push({ channel: "C1", ts: `${Date.now() / 1000 + n}` });
  };
  return { trial, vendor: trial.vendor, messages: api.messages, chatter };
}

test.each([
  ["channel_not_found", "failed", "execution_failed"],
  ["invalid_auth", "failed", "credential_unavailable"],
  ["ratelimited", "failed", "provider_unavailable"],
  ["internal_error", "unknown", "provider_unavailable"],
  ["fatal_error", "unknown", "provider_unavailable"],
])("a 200 that says %s is %s", async (error, status, code) => {
  const { trial, vendor } = await slack();
  vendor.inject({ body: { ok: false, error } });
  expect(await trial.execute(send())).toMatchObject({
    status,
    error: { code, message: expect.stringContaining(error) },
  });
});

test("a 500 is never followed by a second post", async () => {
  const { trial, vendor } = await slack();
  vendor.inject({ status: 500, acts: true });
  expect((await trial.execute(send())).status).toBe("unknown");
  expect(vendor.requests).toHaveLength(1);
});

test("the caller's text cannot ping a channel or a person", async () => {
  const { trial, messages } = await slack();
  await trial.execute(
    send({ subject: "<!here>", content: "<!channel> <@U1> & @everyone", data: { to: "<!subteam^S1>" } }),
  );
  const text = '&lt;!here&gt;\n\n&lt;!channel&gt; &lt;@U1&gt; &amp; @everyone\n\n{\n  "to": "&lt;!subteam^S1&gt;"\n}';
  expect(messages).toMatchObject([{ text, link_names: false, parse: "none" }]);
});

test("the metadata, which the whole channel can read, does not give the key away", async () => {
  const { trial, messages } = await slack();
  await trial.execute({ ...send(), idempotencyKey: "payroll-for-ada" });
  expect(messages[0]!.metadata).toMatchObject({ event_payload: { key: expect.stringMatching(/^[\w-]{43}$/) } });
  expect(JSON.stringify(messages)).not.toContain("payroll");
});

test("a message on the third page of 15 is found, after a rate limit is waited out", async () => {
  const { trial, vendor, messages, chatter } = await slack();
  vendor.inject("cut");
  await trial.execute(send());
  chatter(40);
  vendor.inject({ status: 429, headers: { "retry-after": "1" } }, { on: "read", skip: 1 });
  const output = { message: { ref: `resource://slack/C1/${messages[0]!.ts}` }, accepted_recipients: [support] };
  expect(await trial.reconcileLater()).toMatchObject([
    { status: "completed", output, evidence: { type: "state_observation" } },
  ]);
  expect(vendor.requests.filter(({ path }) => path === "/conversations.history")).toHaveLength(4);
});

test.each([
  ["a rate limit that outlasts the search", { status: 429, headers: { "retry-after": "3600" } }],
  ["a missing scope", { body: { ok: false, error: "missing_scope" } }],
  ["a page with more behind it and no cursor", { body: { ok: true, messages: [], has_more: true } }],
])("absence is not proved after %s", async (_, fault) => {
  const { trial, vendor, chatter } = await slack();
  vendor.inject({ status: 500 });
  await trial.execute(send());
  chatter(20);
  vendor.inject(fault, { on: "read", skip: 1 });
  expect(await trial.reconcileLater()).toMatchObject([{ status: "unknown" }]);
  expect(await trial.reconcileLater()).toMatchObject([{ status: "failed", evidence: { type: "state_observation" } }]);
});

test("a reply is found in its thread, and answering it stays in that thread", async () => {
  const { trial, vendor, messages } = await slack();
  const { output }: any = await trial.execute({ ...send(), idempotencyKey: "first" });
  vendor.inject("cut");
  await trial.execute(send({ thread: output.message.ref }));
  const [reply]: any = await trial.reconcileLater();
  expect(reply.output.message.ref).toBe(`${output.message.ref}/${messages[1]!.ts}`);
  await trial.execute({ ...send({ thread: reply.output.message.ref }), idempotencyKey: "third" });
  expect(messages.map(({ thread_ts }) => thread_ts)).toEqual([undefined, messages[0]!.ts, messages[0]!.ts]);
});

test("a recipient that Slack refuses is listed, and the rest get the message", async () => {
  const { trial } = await slack();
  expect(await trial.execute(send({ recipients: [gone, sales] }))).toMatchObject({
    status: "completed",
    warnings: ["recipients_rejected"],
    output: {
      accepted_recipients: [sales],
      rejected_recipients: [{ recipient: gone, reason: "Slack answered channel_not_found." }],
    },
  });
});

test("a message that reached only some recipients is settled only after the window", async () => {
  const { trial, vendor } = await slack();
  vendor.inject("cut");
  await trial.execute(send({ recipients: [support, sales] }));
  expect(await trial.runtime.reconcile()).toMatchObject([{ status: "unknown" }]);
  const output = { accepted_recipients: [support], rejected_recipients: [{ recipient: sales }] };
  expect(await trial.reconcileLater()).toMatchObject([{ status: "completed", output }]);
});
