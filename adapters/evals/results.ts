// The two layouts that state each sample's result outright: the hosted API's output items, and a plain list.
import { isObject } from "../../proto/fields.js";
import { invalidSample, mean, requireId, type Sample, textIn, timeIn } from "./sample.js";

/** A sample that is read on demand, so that a bad one is refused alone. */
export interface Listed {
  readonly label: string;
  read(): Sample;
}

type Fields = Record<string, unknown>;

/** The samples that a document lists, or nothing if it has neither layout. */
export function listedSamples(document: unknown): Listed[] | undefined {
  const items = isObject(document) && Array.isArray(document.data) ? document.data : [document];
  if (items.some(isOutputItem))
    return items.map((item, place) => ({ label: `output item ${place + 1}`, read: () => outputItem(item) }));
  return isRun(document) ? resultsOf(document) : undefined;
}

function isOutputItem(value: unknown): value is Fields {
  return isObject(value) && (value.object === "eval.run.output_item" || "datasource_item_id" in value);
}

function isRun(value: unknown): value is Fields & { results: unknown[] } {
  return isObject(value) && Array.isArray(value.results);
}

function resultsOf(run: Fields & { results: unknown[] }): Listed[] {
  return run.results.map((result, place) => ({ label: `result ${place + 1}`, read: () => plainResult(run, result) }));
}

function outputItem(item: unknown): Sample {
  if (!isOutputItem(item)) throw invalidSample("this is not an output item");
  const grades = [item.results].flat().filter(isObject);
  const verdicts = grades.flatMap(({ passed }) => (typeof passed === "boolean" ? passed : []));
  const sample = isObject(item.sample) ? item.sample : {};
  const errored = Boolean(sample.error) || /^error/.test(String(item.status));
  const graded = verdicts.length > 0 ? verdicts.every(Boolean) : undefined;
  const passed = errored ? false : (truths.get(String(item.status)) ?? graded);
  return {
    runId: requireId(item.run_id, "run_id"),
    sampleId: requireId(item.datasource_item_id ?? item.id, "datasource_item_id"),
    name: textIn(item.eval_id),
    model: textIn(sample.model),
    passed,
    score: mean(grades.flatMap(({ score }) => (typeof score === "number" ? score : []))),
    cause: errored ? "error" : passed === undefined ? "ungraded" : undefined,
    timeMicros: timeIn(item.created_at),
  };
}

function plainResult(run: Fields, result: unknown): Sample {
  if (!isObject(result)) throw invalidSample("a result must be an object");
  const stated = result.pass ?? result.passed ?? undefined;
  const passed = stated === undefined ? undefined : truths.get(String(stated).toLowerCase());
  if (stated !== undefined && passed === undefined) throw invalidSample("pass must be true or false");
  const given = result.score ?? undefined;
  const score = typeof given === "string" && given.trim() !== "" ? Number(given) : given;
  if (score !== undefined && (typeof score !== "number" || !Number.isFinite(score)))
    throw invalidSample("score must be a number");
  if (passed === undefined && score === undefined) throw invalidSample("a result needs pass or score");
  return {
    runId: requireId(run.run_id, "run_id"),
    sampleId: requireId(result.id, "id"),
    name: textIn(run.eval_name ?? run.name),
    model: textIn(run.model),
    passed,
    score,
    timeMicros: timeIn(run.created_at),
  };
}

const truths = new Map([
  ...["true", "1", "pass", "passed"].map((word) => [word, true] as const),
  ...["false", "0", "fail", "failed"].map((word) => [word, false] as const),
]);
