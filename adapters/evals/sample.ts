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

export function textIn(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** An ISO 8601 time, or seconds since 1970. */
export function timeIn(value: unknown): number | undefined {
  const micros = typeof value === "number" ? Math.round(value * 1e6) : parseTimeMicros(textIn(value) ?? "");
  return Number.isSafeInteger(micros) ? micros : undefined;
}

export function mean(values: readonly number[]): number | undefined {
  return values.length === 0 ? undefined : values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function invalidSample(problem: string): LedgerError {
  return new LedgerError("event_invalid", `${problem}. docs/imports.md gives the layouts.`);
}
