// An `oaieval` log: a spec, a final report, then events. One sample's events may lie far apart.
import { isObject } from "../../proto/fields.js";
import { mean, requireId, type Sample, textIn, timeIn } from "./sample.js";

interface Tally {
  readonly where: string;
  readonly runId: string;
  readonly sampleId: string;
  readonly matches: boolean[];
  readonly scores: number[];
  errored: boolean;
  timeMicros: number | undefined;
}

/** Folds a log's lines into samples. It keeps grades only, so a large log takes little memory. */
export class OaievalLog {
  readonly #specs = new Map<string, Pick<Sample, "name" | "model">>();
  readonly #tallies = new Map<string, Tally>();

  /** Says whether the value is a line of such a log. */
  add(where: string, line: unknown): boolean {
    if (!isObject(line)) return false;
    if (isObject(line.spec)) {
      const { run_id, eval_name, completion_fns, model_name } = line.spec;
      const model = textIn([completion_fns].flat()[0] ?? model_name);
      this.#specs.set(String(run_id), { name: textIn(eval_name), model });
      return true;
    }
    if (typeof line.type !== "string" || !("sample_id" in line)) return "final_report" in line;
    // An event with no sample is about the run as a whole.
    if (line.sample_id !== null) this.#count(where, line);
    return true;
  }

  /** A sample passes if each of its matches is correct. One that met an error fails. */
  *samples(): Generator<{ where: string; sample: Sample }> {
    for (const { where, runId, sampleId, matches, scores, errored, timeMicros } of this.#tallies.values()) {
      const score = mean(scores) ?? mean(matches.map(Number));
      const passed = errored ? false : matches.length > 0 ? matches.every(Boolean) : undefined;
      const cause = errored ? "error" : score === undefined ? "ungraded" : undefined;
      yield { where, sample: { runId, sampleId, ...this.#specs.get(runId), passed, score, cause, timeMicros } };
    }
  }

  #count(where: string, event: Record<string, unknown>): void {
    const [runId, sampleId] = [requireId(event.run_id, "run_id"), requireId(event.sample_id, "sample_id")];
    const key = `${runId}\0${sampleId}`;
    const empty = { where, runId, sampleId, matches: [], scores: [], errored: false, timeMicros: undefined };
    const tally: Tally = this.#tallies.get(key) ?? empty;
    this.#tallies.set(key, tally);
    tally.timeMicros = timeIn(event.created_at) ?? tally.timeMicros;
    tally.errored ||= event.type === "error";
    if (!isObject(event.data) || (event.type !== "match" && event.type !== "metrics")) return;
    const { correct, passed, score, accuracy } = event.data;
    const verdict = correct ?? passed;
    if (typeof verdict === "boolean") tally.matches.push(verdict);
    const figure = score ?? accuracy;
    if (typeof figure === "number") tally.scores.push(figure);
  }
}
