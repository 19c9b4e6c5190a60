// The happy paths against an emulator that others wrote, as a check on our own simulators.
import { createEmulator } from "emulate";
import { expect, onTestFinished, test } from "vitest";
import { ada, assign, complete, create, send, support } from "../../../test/support/intents.js";
import { Trial } from "../harness/trial.js";
import type { Provider } from "../provider.js";
import { githubProvider } from "./github.js";
import { slackProvider } from "./slack.js";

const token = "made-up-token";
const credential = "${TOKEN}";

async function emulated(service: "github" | "slack", seed: any) {
  const emulator = await createEmulator({ service, port: 0, seed });
  onTestFinished(() => emulator.close());
  const headers = { authorization: `Bearer ${token}` };
  const url = emulator.url.replace("localhost", "127.0.0.1");
  const ask = async (path: string, method = "GET"): Promise<any> =>
    (await fetch(url + path, { method, headers })).json();
  const trialOf = (provider: Provider) => new Trial({ token } as any, provider);
  return { url, ask, trialOf };
}

/** The provider, with the reply to every intent lost on its way back. */
function deaf(provider: Provider): Provider {
  const lose = () => Promise.reject(new Error("lost"));
  const lossy = provider.implements.map((one) => ({
    ...one,
    execute: (input: any, call: any) => one.execute(input, call).then(lose),
  }));
  return { ...provider, implements: lossy };
}

test("an issue is created, assigned, completed and reconciled on emulated GitHub", async () => {
  const { url, ask, trialOf } = await emulated("github", {
    tokens: { [token]: { login: "ada", scopes: ["repo"] } },
    github: { users: [{ login: "ada" }], repos: [{ owner: "ada", name: "app" }] },
  });
  const provider = githubProvider({ url, credential, repository: "ada/app", users: { [ada]: "ada" } });
  const trial = trialOf(provider);
  const work = "resource://github/ada/app/issues/1";
  for (const intent of [create({ labels: ["ci"] }), assign(work), complete(work, { resolution: "Done." })]) {
    const result = await trial.execute({ ...intent, idempotencyKey: intent.capability });
    expect(result).toMatchObject({ status: "completed", output: { work: { ref: work } }, warnings: undefined });
  }
  const closed = { state: "closed", state_reason: "completed", comments: 1, assignees: [{ login: "ada" }] };
  expect(await ask("/repos/ada/app/issues/1")).toMatchObject(closed);

  const lossy = trialOf(deaf(provider));
  expect((await lossy.execute(create())).status).toBe("unknown");
  expect(await lossy.reconcileLater()).toMatchObject([
    { output: { work: { ref: "resource://github/ada/app/issues/2" } } },
  ]);
});

test("a message and a reply are sent on emulated Slack", async () => {
  const { url, ask, trialOf } = await emulated("slack", {
    tokens: { [token]: { login: "U000000001", scopes: ["chat:write", "channels:read", "channels:history"] } },
    slack: { channels: [{ name: "support" }] },
  });
  const { id } = (await ask("/api/conversations.list", "POST")).channels.find(({ name }: any) => name === "support");
  const provider = slackProvider({ url: `${url}/api`, credential, conversations: { [support!]: id } });
  const { output, error }: any = await trialOf(provider).execute(send());
  expect([error, output.accepted_recipients]).toEqual([undefined, [support]]);

  const lossy = trialOf(deaf(provider));
  await lossy.execute(send({ thread: output.message.ref }));
  await lossy.execute({ ...send(), idempotencyKey: "other" });
  expect(await lossy.reconcileLater()).toMatchObject([{ status: "completed" }, { status: "completed" }]);
});
