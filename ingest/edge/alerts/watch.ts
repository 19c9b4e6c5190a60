// Checks one call's steps against the rules that look back or raise alerts. It is pure: the caller keeps the memory.
import { derivedId } from "../../../ledger/digests.js";
import { matches } from "../gate/conditions.js";
import type { Finding } from "../gate/findings.js";
import type { StepContext } from "../gate/step-context.js";
import type { Case, Test } from "./detectors.js";
import { downloadMarks } from "./downloads.js";
import type { Mark, NewMark, Past } from "./memory.js";
import { denialMarks } from "./retries.js";
import { type Source, sourceOf } from "./secrets.js";
import type { WatchRule } from "./watch-rules.js";

export interface Hit {
  readonly rule: WatchRule;
  /** The steps that matched. */
  readonly contexts: readonly StepContext[];
  /** The earlier calls that it looked back at. */
  readonly earlier: readonly string[];
}

export interface Watched {
  readonly hits: readonly Hit[];
  readonly marks: readonly NewMark[];
  /** What is needed later to judge the secrets in the call's output. */
  readonly source: Source;
}

/** An alert cites at most this many earlier calls for each thing that it looks back at. */
const citedMarks = 4;
const noContexts: ReadonlySet<StepContext> = new Set();

/** `judged` has each step with what the rest of the policy says of it. */
export function watch(rules: readonly WatchRule[], judged: ReadonlyMap<StepContext, Finding>, past: Past): Watched {
  const contexts = [...judged.keys()];
  const marks: NewMark[] = [...denialMarks(judged, past), ...downloadMarks(contexts, past)];
  const hits: Hit[] = [];
  for (const rule of rules) {
    let found: { matched: Set<StepContext>; earlier: Set<string> } | undefined;
    for (const one of rule.cases) {
      const { after } = one;
      const preceding = after ? new Set(contexts.filter((context) => passes(after, context))) : noContexts;
      if (after && preceding.size > 0)
        marks.push({ family: "rule", key: keyOf(after), keep: citedMarks, ifDenied: after.denied });
      for (const context of contexts) {
        const cited = citedBy(one, context, preceding, past);
        if (!cited || (rule.except && matches(rule.except, context, true))) continue;
        found ??= { matched: new Set(), earlier: new Set() };
        found.matched.add(context);
        for (const { actionId } of cited) found.earlier.add(actionId);
      }
    }
    if (!found) continue;
    const { matched, earlier } = found;
    if (rule.count) {
      const { atLeast, within } = rule.count;
      marks.push({ family: "rule", key: rule.name, keep: atLeast, ifDenied: rule.ifDenied });
      const counted = recent(past.find("rule", rule.name), within, past);
      if (counted.length + 1 < atLeast) continue;
      for (const { actionId } of counted) earlier.add(actionId);
    }
    hits.push({ rule, contexts: [...matched], earlier: [...earlier] });
  }
  const isOutranked = ({ rule }: Hit): boolean => hits.some((other) => rule.yieldsTo?.includes(other.rule.name));
  // A rule that yields to another raises no alert, but it still affects the ruling.
  const quieted = (hit: Hit): Hit => (hit.rule.freeze ? hit : { ...hit, rule: { ...hit.rule, severity: undefined } });
  return { hits: hits.map((hit) => (isOutranked(hit) ? quieted(hit) : hit)), marks, source: sourceOf(contexts) };
}

/** The hits that raise an alert, now that the call's ruling is known. */
export function alerting({ hits }: Watched, wasDenied: boolean): Hit[] {
  return hits.filter(({ rule }) => rule.severity && (wasDenied || !rule.ifDenied));
}

/** Returns undefined if the step does not match. Otherwise it returns the earlier calls that made it match. */
function citedBy(
  one: Case,
  context: StepContext,
  preceding: ReadonlySet<StepContext>,
  past: Past,
): readonly Mark[] | undefined {
  const { after, recalls } = one;
  const marks = after ? recent(past.find("rule", keyOf(after)), after.within, past) : [];
  const isInCall = (): boolean =>
    preceding.size > 0 && !after?.denied && context.earlier().some((other) => preceding.has(other));
  if ((after && marks.length === 0 && !isInCall()) || !passes(one, context)) return undefined;
  if (!recalls) return marks;
  const recalled = recalls(context, past);
  return recalled.length > 0 ? recalled.slice(-citedMarks) : undefined;
}

function passes(test: Test, context: StepContext): boolean {
  return matches(test, context, false) && (test.when?.(context) ?? true);
}

function recent(marks: readonly Mark[], within: number | undefined, { now }: Past): readonly Mark[] {
  return within === undefined ? marks : marks.filter(({ at }) => now - at <= within);
}

const keys = new WeakMap<Test, string>();

/** The key derives from the conditions, so marks still count after a new policy with the same conditions is sealed. */
function keyOf(test: Test): string {
  const key =
    keys.get(test) ?? derivedId("after", JSON.stringify({ ...test, within: undefined, when: test.when?.name }));
  keys.set(test, key);
  return key;
}
