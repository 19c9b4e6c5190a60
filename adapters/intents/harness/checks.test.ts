import { describe, expect, test } from "vitest";
import { z } from "zod";
import { create, subjects } from "../../../test/support/intents.js";
import { workCreate } from "../capabilities/work.js";
import type { Implementation, Provider } from "../provider.js";
import { providerChecks, type Subject } from "./checks.js";

for (const [name, subject] of Object.entries(subjects)) {
  describe(name, () => {
    for (const { title, run } of providerChecks(subject)) test(title, run);
  });
}

/** GitHub's `work.create`, with one thing wrong. */
function broken(
  change: (sound: Implementation, url: string) => Partial<Implementation>,
  more = (_: Implementation) => ({}),
) {
  const provider = (url: string): Provider => {
    const github = subjects.github.provider(url);
    const sound = github.implements[0]!;
    return { ...github, implements: [{ ...sound, ...change(sound, url) }], ...more(sound) };
  };
  return {
    ...subjects.github,
    provider,
    samples: [create()],
    invalid: [create({ assignee: "identity://user/nobody" })],
  };
}

const answering = (edit: (completion: any, call: any) => any) =>
  broken(({ execute }) => ({ execute: async (input, call) => edit(await execute(input, call), call) }));
const onError = (recover: (error: any, again: () => any, call: any) => any) =>
  broken(({ execute }) => ({
    execute: (input, call) => execute(input, call).catch((error) => recover(error, () => execute(input, call), call)),
  }));

const cases: [id: string, fault: string, subject: Subject, reason: RegExp][] = [
  ["PC-001", "claims a trait that the capability lacks", broken(() => ({ traits: ["threading"] })), /no trait/],
  ["PC-001", "cannot reconcile a mutation", broken(() => ({ reconcile: undefined })), /needs reconcile/],
  [
    "PC-002",
    "adds a field to its output",
    answering((done) => ({ ...done, output: { ...done.output, url: "" } })),
    /url/,
  ],
  ["PC-003", "gives no evidence", answering(({ output }) => ({ output })), /does not show execution/],
  ["PC-003", "claims delivery and does not show it", broken(() => ({ claims: ["execution", "delivery"] })), /delivery/],
  ["PC-004", "posts again after an error", onError((_, again) => again()), /had 2 effects/],
  ["PC-004", "never finds its own marker", broken(() => ({ reconcile: async () => undefined })), /had 2 effects/],
  [
    "PC-005",
    "puts its token in its evidence",
    answering((done, call) => ({ ...done, evidence: { ...done.evidence, resource: `x:${call.credential()}` } })),
    /credential away/,
  ],
  [
    "PC-005",
    "attaches its token to an error",
    onError((error, _, call) => Promise.reject(Object.assign(error, { headers: { token: call.credential() } }))),
    /credential away/,
  ],
  [
    "PC-006",
    "calls a lost reply a failure",
    onError((error) => Promise.reject(Object.assign(error, { circumstances: {} }))),
    /is failed after "cut"/,
  ],
  ["PC-007", "throws a stack trace", onError((error) => Promise.reject(new Error(error.stack))), /not one line/],
  ["PC-008", "invents a core id", broken(() => ({ capability: { ...workCreate, id: "work.archive" } })), /no core/],
  [
    "PC-008",
    "redefines a core id",
    broken(() => ({ capability: { ...workCreate, input: z.looseObject({}) } })),
    /redefines/,
  ],
  [
    "PC-009",
    "acts before it checks an identity",
    broken(({ execute }) => ({
      target: undefined,
      execute: async (input, call) => (await execute({ title: input.title }, call)) && execute(input, call),
    })),
    /acted on/,
  ],
  [
    "PC-010",
    "opens an issue to check its health",
    broken(
      () => ({}),
      ({ execute }) => ({ health: (dispatch: any) => execute({ title: "ping" }, { ...dispatch, marker: "m" }) }),
    ),
    /had an effect/,
  ],
];

describe("a broken provider", () => {
  for (const [id, fault, subject, reason] of cases) {
    test(`${id} fails a provider that ${fault}`, async () => {
      const check = providerChecks(subject).find(({ title }) => title.startsWith(id))!;
      await expect(check.run()).rejects.toThrow(reason);
    });
  }
});
