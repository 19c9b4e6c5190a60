import { derivedId, sessionPseudonym } from "../../ledger/digests.js";
import { LedgerError } from "../../proto/errors.js";
import { boundedName, type Event } from "../../proto/event.js";
import { parseTimeMicros } from "../../proto/time.js";

/** One graded sample, without its prompt or answer. */
export interface Sample {
  readonly runId: string;
  readonly sampleId: string;
  /** The evaluation's name or id. */
  readonly name?: string | undefined;
  readonly model?: string | undefined;
  readonly passed?: boolean | undefined;
  readonly score?: number | undefined;
  /** A code for why it has no grade of its own. */
  readonly cause?: string | undefined;
  readonly timeMicros?: number | undefined;
}

/**
 * A run's samples share the session of its run id, so the index finds them. A sample has one event id,
 * so a second import cannot change a grade: it is refused as a conflict.
 */
export function sampleEvent(sample: Sample, origin: string): Event {
  const { runId, sampleId, name, model, passed, score, cause, timeMicros } = sample;
  return {
    id: derivedId("eval", runId, sampleId),
    kind: "eval",
    phase: "note",
    sessionId: sessionPseudonym(origin, runId),
    name: name && boundedName(name),
    timeMicros,
    cause,
    adapter: "openai-evals",
    llm: model ? { model: boundedName(model) } : undefined,
    evaluation: { runId: boundedName(runId), sampleId: boundedName(sampleId), passed, score },
  };
}

export function requireId(value: unknown, field: string): string {
  if ((typeof value === "string" && value !== "") || typeof value === "number") return String(value);
  throw invalidSample(`${field} is missing`);
}

const truths = new Map([
  ...["true", "1", "pass", "passed"].map((word) => [word, true] as const),
  ...["false", "0", "fail", "failed"].map((word) => [word, false] as const),
]);

/** What a value such as `true`, `1` or `"Pass"` says, or nothing if it says neither. */
export function truthIn(value: unknown): boolean | undefined {
  return typeof value === "object" ? undefined : truths.get(String(value).trim().toLowerCase());
}

/** A number, also one that is written as text. */
export function numberIn(value: unknown): number | undefined {
  const number = typeof value === "string" && value.trim() !== "" ? Number(value) : value;
  return typeof number === "number" && Number.isFinite(number) ? number : undefined;
}

/** Reads a field that may be absent. One that is there and cannot be read refuses its sample, since a grade is final. */
function optional<T>(read: (value: unknown) => T | undefined, rule: string) {
  return (value: unknown, field: string): T | undefined => {
    if (value === undefined || value === null || value === "") return undefined;
    const found = read(value);
    if (found === undefined) throw invalidSample(`${field} must be ${rule}`);
    return found;
  };
}

export const optionalTruth = optional(truthIn, "true or false");
export const optionalScore = optional(numberIn, "a number");
/** A time that was dropped would make an old run pass for a recent one. */
export const optionalTime = optional(microsIn, "an ISO 8601 time, or seconds or milliseconds since 1970");

function microsIn(value: unknown): number | undefined {
  const epoch = numberIn(value);
  if (epoch === undefined) return typeof value === "string" ? parseTimeMicros(value) : undefined;
  // As seconds, 1e11 is in the year 5138. As milliseconds, it is in 1973.
  const micros = Math.round(epoch * (epoch < 1e11 ? 1e6 : 1e3));
  return micros >= 0 && Number.isSafeInteger(micros) ? micros : undefined;
}

export function mean(values: readonly number[]): number | undefined {
  return values.length === 0 ? undefined : values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function invalidSample(problem: string): LedgerError {
  return new LedgerError("event_invalid", `${problem}. docs/reference/imports.md gives the layouts.`);
}
