import { describe, expect, test } from "vitest";
import { ada, assign, complete, create, trialOf } from "../../../test/support/intents.js";
import { simulatedGitHub, simulatedGitLab } from "../harness/trackers.js";

const trackers = { github: simulatedGitHub, gitlab: simulatedGitLab };

async function open(name: keyof typeof trackers, api = trackers[name]()) {
  const trial = await trialOf(name, api);
  const ref = (number: number): string => `resource://${name}/acme/app/issues/${number}`;
  const textOf = (number: number): string => `${api.issues[number - 1]!.body ?? api.issues[number - 1]!.description}`;
  return { ...api, trial, vendor: trial.vendor, ref, textOf };
}

describe.each(["github", "gitlab"] as const)("%s", (name) => {
  test("a marker on the third page is found, in an issue that has since been closed", async () => {
    const { trial, vendor, add, issues, ref } = await open(name);
    for (let n = 0; n < 240; n += 1) add();
    vendor.inject("cut");
    await trial.execute(create());
    issues.at(-1)!.state = "closed";
    expect(await trial.reconcileLater()).toMatchObject([{ status: "completed", output: { work: { ref: ref(242) } } }]);
    expect(vendor.requests.slice(1).map(({ query }) => query.get("page"))).toEqual(["1", "2", "3"]);
  });

  test("a page that cannot be read proves nothing", async () => {
    const { trial, vendor, add } = await open(name);
    for (let n = 0; n < 140; n += 1) add();
    vendor.inject("cut");
    await trial.execute(create());
    vendor.inject({ status: 502 }, { on: "read", skip: 1 });
    expect(await trial.reconcileLater()).toMatchObject([{ status: "unknown" }]);
  });

  test("the caller's text cannot forge another intent's marker", async () => {
    const { trial, vendor, textOf } = await open(name);
    vendor.inject({ status: 500 });
    await trial.execute(create());
    const [marker] = /<!--.*-->/.exec(JSON.stringify(vendor.requests[0]!.body))!;
    await trial.execute({ ...create({ description: `<!-- mine --> ${marker}` }), idempotencyKey: "forger" });
    expect(textOf(2)).toMatch(/^<!-- mine --> &lt;!-- evidence-ledger:/);
    expect(await trial.reconcileLater()).toMatchObject([{ status: "failed" }]);
  });

  test("a comment that was posted before the close was refused is not posted again", async () => {
    const { trial, vendor, comments, issues, ref } = await open(name);
    vendor.inject({ status: 403 }, { skip: 1 });
    const intent = complete(ref(1), { resolution: "Done." });
    expect((await trial.execute(intent)).status).toBe("failed");
    expect((await trial.execute(intent)).status).toBe("completed");
    expect([comments.length, issues[0]!.state]).toEqual([1, "closed"]);
  });

  test("a container is mapped to its repository", async () => {
    const { trial, vendor } = await open(name);
    const { output } = await trial.execute(create({ container: "resource://project/site" }));
    expect(output).toMatchObject({ work: { ref: `resource://${name}/acme/site/issues/2` } });
    expect(decodeURIComponent(vendor.requests[0]!.path)).toContain("/acme/site/issues");
  });
});

describe("GitHub", () => {
  test("an assignee and labels that are dropped in silence are reported, and the issue is not made twice", async () => {
    const { trial, issues } = await open("github", simulatedGitHub({ pushAccess: false }));
    const intent = create({ assignee: ada, labels: ["ci"] });
    expect(await trial.execute(intent)).toMatchObject({
      status: "completed",
      warnings: ["assignee_dropped", "labels_dropped"],
    });
    expect(await trial.execute(intent)).toMatchObject({ repeated: true, warnings: ["assignee_dropped"] });
    expect(issues).toHaveLength(2);
  });

  test("an assignment that is dropped in silence has failed", async () => {
    const { trial, ref } = await open("github", simulatedGitHub({ pushAccess: false }));
    expect(await trial.execute(assign(ref(1)))).toMatchObject({
      status: "failed",
      error: { code: "execution_failed" },
    });
  });

  test.each([
    [{ status: 403, headers: { "x-ratelimit-remaining": "0" } }, "provider_unavailable"],
    [{ status: 403, headers: { "retry-after": "60" } }, "provider_unavailable"],
    [{ status: 403, body: { message: "You have exceeded a secondary rate limit" } }, "provider_unavailable"],
    [{ status: 429 }, "provider_unavailable"],
    [{ status: 408 }, "provider_unavailable"],
    [{ status: 403, body: { message: "Resource not accessible" } }, "execution_failed"],
    [{ status: 422 }, "execution_failed"],
    [{ status: 307, headers: { location: "/elsewhere" } }, "execution_failed"],
    [{ status: 401 }, "credential_unavailable"],
  ])("%j is %s", async (fault, code) => {
    const { trial, vendor } = await open("github");
    vendor.inject(fault);
    const error = { code, retryable: code === "provider_unavailable" };
    expect(await trial.execute(create())).toMatchObject({
      status: "failed",
      error,
      evidence: { type: "provider_receipt" },
    });
    expect(vendor.requests).toHaveLength(1);
  });

  test("a pull request that quotes the marker is not the issue", async () => {
    const { trial, vendor, add } = await open("github");
    vendor.inject({ status: 500 });
    await trial.execute(create());
    add({ pull_request: {}, body: vendor.requests[0]!.body.body });
    expect(await trial.reconcileLater()).toMatchObject([{ status: "failed" }]);
  });

  test("an issue that was closed as not planned is not completed", async () => {
    const { trial, vendor, issues, comments, ref } = await open("github");
    vendor.inject({ status: 500 });
    await trial.execute(complete(ref(1)));
    Object.assign(issues[0]!, { state: "closed", state_reason: "not_planned" });
    expect(await trial.reconcileLater()).toMatchObject([{ status: "failed" }]);
    expect((await trial.execute(complete(ref(1), { resolution: "Done." }))).status).toBe("failed");
    expect(comments).toEqual([]);
  });

  test("a pull request is not closed as work", async () => {
    const { trial, vendor, add, ref } = await open("github");
    add({ pull_request: {} });
    expect([(await trial.execute(complete(ref(2)))).status, vendor.effects]).toEqual(["failed", 0]);
  });
});

describe("GitLab", () => {
  test.each([
    "/close",
    "Look:\n/close",
    "a\r\n/close\r\nb",
    "a\n\r/close",
    "  /close",
    "/CLOSE",
    "/clo\rse",
    "\0/close",
  ])("the line %j is not run as a command", async (text) => {
    const { trial, issues, ref } = await open("gitlab");
    await trial.execute(create({ description: text }));
    await trial.execute({ ...assign(ref(1), { reason: text }), idempotencyKey: "other" });
    expect(issues.map(({ state }) => state)).toEqual(["opened", "opened"]);
  });

  test("commands and @all are disarmed, and paths are left alone", async () => {
    const { trial, textOf } = await open("gitlab");
    await trial.execute(create({ description: "/assign @bob\n/usr/bin/env\n@all see a/b" }));
    expect(textOf(2).split("\n").slice(0, 3)).toEqual(["\\/assign @bob", "/usr/bin/env", "@\u200ball see a/b"]);
  });

  test("on the free tier, the new assignee replaces the old", async () => {
    const { trial, issues, ref } = await open("gitlab");
    issues[0]!.assignees = [{ id: 3 }];
    expect((await trial.execute(assign(ref(1)))).status).toBe("completed");
    expect(issues[0]!.assignees).toEqual([{ id: 7 }]);
  });

  test.each([
    ["2026-03-01", "2026-03-01"],
    ["20260301", "2026-03-01"],
    ["2026-03-01 09:30", "2026-03-01"],
    ["2026-03-01T23:30:00-08:00", "2026-03-01"],
    ["01/03/2026", undefined],
  ])("the due date %s is sent as %s", async (due, sent) => {
    const { trial, issues } = await open("gitlab");
    const { status } = await trial.execute(create({ due }));
    expect([status, issues[1]?.due_date]).toEqual([sent ? "completed" : "denied", sent]);
  });

  test("a label with a comma is refused, since it would become two", async () => {
    const { trial, vendor } = await open("gitlab");
    expect(await trial.execute(create({ labels: ["a,b"] }))).toMatchObject({ error: { code: "invalid_request" } });
    expect(vendor.requests).toEqual([]);
  });
});
