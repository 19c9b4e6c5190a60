// PC-001 to PC-010. The runtime would hide most of these faults, so the checks look at what the provider itself says.
import assert from "node:assert/strict";
import { inspect } from "node:util";
import { messageOf } from "../../../proto/errors.js";
import { problemIn } from "../capabilities/capability.js";
import { maxMessageCharacters, oneLine } from "../failure.js";
import { manifestProblems, namespaceProblems } from "../manifest.js";
import { claimsOf, type Provider } from "../provider.js";
import { showsClaims } from "../runtime/dispatch.js";
import { handlerFor } from "../runtime/resolve.js";
import { type Said, type Sample, Trial } from "./trial.js";
import type { Fault, VendorApi } from "./vendor.js";

export interface Subject {
  /** A vendor in its first state. Each trial gets its own. */
  vendor(): VendorApi;
  /** The provider, aimed at the simulated vendor. Any credential reference gives that vendor's token. */
  provider(url: string): Provider;
  /** Intents that succeed: at least one for each capability. */
  readonly samples: readonly Sample[];
  /** Intents that fit the schema and that the provider must refuse, such as one with an unmapped identity. */
  readonly invalid?: readonly Sample[];
}

export interface Check {
  /** It begins with the check's id. */
  readonly title: string;
  /** Rejects, with the reason, if the provider fails. */
  run(): Promise<void>;
}

/** The ten checks, for any test runner. */
export function providerChecks(subject: Subject): Check[] {
  return Object.entries(checks).map(([title, check]) => ({ title, run: () => check(subject) }));
}

/** The faults in which a vendor performs the action, but its reply does not say so. */
const interruptions: readonly Fault[] = ["cut", "garble", { status: 500, acts: true }];

const checks: Record<string, (subject: Subject) => Promise<void>> = {
  async "PC-001 the manifest is valid and agrees with the registry"(subject) {
    const provider = await declared(subject);
    assert.deepEqual(manifestProblems(provider), []);
    for (const { capability } of provider.implements)
      assert(
        subject.samples.some((sample) => sample.capability === capability.id),
        `${capability.id} has no sample`,
      );
  },

  async "PC-002 output fits its schema"(subject) {
    for (const { handler, completion } of await successes(subject)) {
      const { error } = handler.capability.output.safeParse(completion?.output);
      assert(!error, `${handler.capability.id}: ${error && problemIn(error, "output")}`);
    }
  },

  async "PC-003 every claim has evidence"(subject) {
    for (const { handler, call, completion } of await successes(subject))
      assert(showsClaims(call.claims, completion?.evidence), `${handler.capability.id} does not show ${call.claims}`);
  },

  async "PC-004 one key causes one effect"(subject) {
    for (const sample of subject.samples) {
      const { effects, mutating } = await trial(subject, async (clean) => {
        await clean.execute(sample);
        const { effects } = clean.vendor;
        await Promise.all([clean.execute(sample), clean.execute(sample)]);
        assert.equal(clean.vendor.effects, effects, `${sample.capability} acted again on a repeat`);
        return { effects, mutating: clean.said[0]?.handler.capability.mutating };
      });
      assert(effects > 0 || !mutating, `${sample.capability} had no effect that the vendor counted`);
      // Each of its writes is lost in turn: after the vendor has acted, and before.
      for (let skip = 0; skip < effects; skip += 1) {
        for (const fault of [...interruptions, { status: 500 }]) {
          await trial(subject, async (lost) => {
            const what = `${sample.capability}, after ${JSON.stringify(fault)} at write ${skip + 1},`;
            lost.vendor.inject(fault, { skip });
            await lost.execute(sample);
            if (!mutating) return assert(lost.vendor.effects <= effects, `${what} was sent again`);
            await lost.reconcileLater();
            const { status, warnings } = await lost.execute(sample);
            assert.equal(status, "completed", `${what} was never completed`);
            // An intent that completed in part says so.
            const isRight = warnings ? lost.vendor.effects <= effects : lost.vendor.effects === effects;
            assert(isRight, `${what} had ${lost.vendor.effects} effects, and should have ${effects}`);
          });
        }
      }
    }
  },

  async "PC-005 no secret is in a result, an error or evidence"(subject) {
    for (const { token, said, log } of await echoes(subject)) {
      const told = inspect([said.map(({ completion, error }) => [completion, error]), log], everything);
      assert(!told.includes(token), `${said[0]?.handler.capability.id} gave its credential away`);
    }
  },

  async "PC-006 an interruption after dispatch is unknown"(subject) {
    for (const sample of subject.samples) {
      for (const fault of [...interruptions, "hang"] as const) {
        await trial(subject, async (lost) => {
          lost.vendor.inject(fault);
          const { status } = await lost.execute({ ...sample, ...(fault === "hang" && { timeoutMillis: 200 }) });
          // On a slow machine the time may run out before the write. A reader may make none.
          if (lost.vendor.effects === 0) return;
          const expected = handlerFor(await declared(subject), sample.capability)?.capability.mutating
            ? "unknown"
            : "failed";
          assert.equal(status, expected, `${sample.capability} is ${status} after ${JSON.stringify(fault)}`);
        });
      }
    }
  },

  async "PC-007 error text is sanitised and short"(subject) {
    for (const { handler, error } of (await echoes(subject)).flatMap(({ said }) => said)) {
      const message = error === undefined ? "" : messageOf(error);
      const rule = `one line of at most ${maxMessageCharacters} characters`;
      assert(message === oneLine(message), `an error of ${handler.capability.id} is not ${rule}`);
    }
  },

  async "PC-008 other ids are namespaced and shadow no core id"(subject) {
    assert.deepEqual(namespaceProblems(await declared(subject)), []);
  },

  async "PC-009 invalid input has no effect"(subject) {
    const unknownField = subject.samples.map((sample) => ({ ...sample, input: { ...sample.input, "not a field": 1 } }));
    for (const sample of [...unknownField, ...(subject.invalid ?? [])]) {
      await trial(subject, async (bad) => {
        const { status } = await bad.execute(sample);
        assert.equal(
          bad.vendor.effects,
          0,
          `${sample.capability} acted on ${JSON.stringify(sample.input).slice(0, 200)}`,
        );
        assert(status === "denied" || status === "failed", `${sample.capability} is ${status} on invalid input`);
      });
    }
  },

  "PC-010 health has no effect": (subject) =>
    trial(subject, async ({ runtime, vendor }) => {
      const [health] = await runtime.settings.providers.health();
      assert.equal(vendor.effects, 0, "the health check had an effect");
      assert(health?.healthy, `a sound vendor is called unhealthy: ${health?.problem}`);
    }),
};

const everything = { depth: null, maxStringLength: null, maxArrayLength: null };

async function trial<T>(subject: Subject, work: (trial: Trial) => Promise<T>): Promise<T> {
  const started = await Trial.start(subject.vendor(), (url) => subject.provider(url));
  return work(started).finally(() => started.vendor.close());
}

function declared(subject: Subject): Promise<Provider> {
  return trial(subject, async ({ vendor }) => subject.provider(vendor.url));
}

/** Each sample's completions: from a sound vendor with every claim asked for, and from reconciling a lost reply. */
async function successes(subject: Subject): Promise<Said[]> {
  const provider = await declared(subject);
  const all: Said[] = [];
  for (const sample of subject.samples) {
    await trial(subject, async (clean) => {
      const claims = [...claimsOf(handlerFor(provider, sample.capability) ?? {})];
      const { error } = await clean.execute({ claims, ...sample });
      assert(clean.said[0]?.completion, `the sample of ${sample.capability} does not succeed: ${error?.message}`);
      await trial(subject, async (lost) => {
        lost.vendor.inject("cut", { skip: Math.max(0, clean.vendor.effects - 1) });
        await lost.execute(sample);
        await lost.reconcileLater();
        all.push(...[...clean.said, ...lost.said].filter(({ completion }) => completion));
      });
    });
  }
  return all;
}

/**
 * What the provider reports for a working vendor, and for one that echoes the credential in a long, malformed error.
 */
async function echoes(subject: Subject): Promise<(Pick<Trial, "said" | "log"> & { token: string })[]> {
  const all = [];
  for (const sample of subject.samples) {
    for (const status of [undefined, 200, 400, 401, 500]) {
      const echoed = await trial(subject, async (echo) => {
        const { token } = echo.vendor;
        const error = `bad token ${token}\n\x1b[2J    at handler (server.js:1:1)\n${"x".repeat(2000)}`;
        if (status) echo.vendor.inject({ status, body: { ok: false, error, message: error } });
        await echo.execute(sample);
        return { token, said: echo.said, log: echo.log };
      });
      all.push(echoed);
    }
  }
  return all;
}
