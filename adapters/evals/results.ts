// The two layouts that state each sample's result outright: the hosted API's output items, and a plain list.
import { isObject } from "../../proto/fields.js";
import { objectIn, textIn } from "../vendors/document.js";
import {
  invalidSample,
  mean,
  optionalScore,
  optionalTime,
  optionalTruth,
  requireId,
  type Sample,
  truthIn,
} from "./sample.js";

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
  const verdicts = grades.flatMap(({ passed }) => optionalTruth(passed, "passed") ?? []);
  const sample = objectIn(item.sample);
  const errored = Boolean(sample.error) || /^error/i.test(String(item.status));
  const graded = verdicts.length > 0 ? verdicts.every(Boolean) : undefined;
  const passed = errored ? false : (truthIn(item.status) ?? graded);
  return {
    runId: requireId(item.run_id, "run_id"),
    sampleId: requireId(item.datasource_item_id ?? item.id, "datasource_item_id"),
    name: textIn(item.eval_id),
    model: textIn(sample.model),
    passed,
    score: mean(grades.flatMap(({ score }) => optionalScore(score, "score") ?? [])),
    cause: errored ? "error" : passed === undefined ? "ungraded" : undefined,
    timeMicros: optionalTime(item.created_at, "created_at"),
  };
}

function plainResult(run: Fields, result: unknown): Sample {
  if (!isObject(result)) throw invalidSample("a result must be an object");
  const passed = optionalTruth(result.pass ?? result.passed, "pass");
  const score = optionalScore(result.score, "score");
  if (passed === undefined && score === undefined) throw invalidSample("a result needs pass or score");
  return {
    runId: requireId(run.run_id, "run_id"),
    sampleId: requireId(result.id, "id"),
    name: textIn(run.eval_name ?? run.name),
    model: textIn(run.model),
    passed,
    score,
    timeMicros: optionalTime(run.created_at, "created_at"),
  };
}
