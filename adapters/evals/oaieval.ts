// An `oaieval` log: a spec, a final report, then events. One sample's events may lie far apart.
import { isObject } from "../../proto/fields.js";
import { objectIn, textIn } from "../vendors/document.js";
import { mean, numberIn, optionalTime, optionalTruth, requireId, type Sample, truthIn } from "./sample.js";

interface Tally {
  readonly where: string;
  readonly runId: string;
  readonly sampleId: string;
  readonly matches: boolean[];
  readonly scores: number[];
  errored: boolean;
  timeMicros: number | undefined;
  /**
   * Why one of the sample's events could not be read. The sample is refused, since its other events alone might look
   * like a pass.
   */
  problem?: unknown;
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

  /** Each sample, with the place of its first event. */
  *samples(): Generator<{ where: string; read(): Sample }> {
    for (const tally of this.#tallies.values()) yield { where: tally.where, read: () => this.#sampleOf(tally) };
  }

  /** A sample passes if each of its matches is correct. One that met an error fails. */
  #sampleOf({ runId, sampleId, matches, scores, errored, timeMicros, problem }: Tally): Sample {
    if (problem) throw problem;
    const score = mean(scores) ?? mean(matches.map(Number));
    const passed = errored ? false : matches.length > 0 ? matches.every(Boolean) : undefined;
    const cause = errored ? "error" : score === undefined ? "ungraded" : undefined;
    return { runId, sampleId, ...this.#specs.get(runId), passed, score, cause, timeMicros };
  }

  #count(where: string, event: Record<string, unknown>): void {
    const [runId, sampleId] = [requireId(event.run_id, "run_id"), requireId(event.sample_id, "sample_id")];
    const key = `${runId}\0${sampleId}`;
    const empty = { where, runId, sampleId, matches: [], scores: [], errored: false, timeMicros: undefined };
    const tally: Tally = this.#tallies.get(key) ?? empty;
    this.#tallies.set(key, tally);
    try {
      addEvent(tally, event);
    } catch (error) {
      tally.problem ??= error;
    }
  }
}

function addEvent(tally: Tally, { type, data, created_at }: Record<string, unknown>): void {
  tally.timeMicros = optionalTime(created_at, "created_at") ?? tally.timeMicros;
  tally.errored ||= type === "error";
  if (type !== "match" && type !== "metrics") return;
  const { correct, passed, score, accuracy } = objectIn(data);
  // Metrics are free-form: there `passed` may be a count, and `score` a table.
  const stated = correct ?? (typeof passed === "number" ? undefined : passed);
  const verdict = type === "match" ? optionalTruth(stated, "correct") : truthIn(stated);
  if (verdict !== undefined) tally.matches.push(verdict);
  const given = score ?? accuracy;
  const figure = typeof given === "boolean" ? Number(given) : numberIn(given);
  if (figure !== undefined) tally.scores.push(figure);
}
