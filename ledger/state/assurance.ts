// An assurance score from an imported evaluation run, read from the log.
import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { isoTime } from "../../proto/time.js";
import { sessionPseudonym } from "../digests.js";
import type { Evidence } from "../evidence.js";
import { entryFrom, firstIndexSince } from "../log/scan.js";
import type { Attested } from "./attestations.js";

export interface RunChoice {
  readonly agent: string;
  /** Without one, the run imported last. */
  readonly runId: string | undefined;
  readonly sinceMicros: number;
}

/**
 * The share of a run's samples that passed. A sample with only a score counts as that score, and an ungraded one as 0.
 */
export function scoreRun(
  evidence: Evidence,
  { agent, runId, sinceMicros }: RunChoice,
): Pick<Attested, "value" | "run"> {
  const isSample = (entry: Entry): boolean =>
    entry.agent === agent && entry.channel === "import" && entry.event.evaluation !== undefined;
  const session =
    runId === undefined
      ? newestRun(evidence, sinceMicros, isSample)
      : sessionPseudonym(evidence.checkpoint.origin, runId);
  const entries = session === undefined ? [] : [...evidence.find.session(session)].filter(isSample);
  const samples = [...new Map(entries.map((entry) => [entry.event.id, entry])).values()];
  const [first, last] = [entries[0], entries.at(-1)];
  if (!first || !last) {
    throw new LedgerError(
      "not_found",
      `${agent} has no ${runId === undefined ? "recent imported run" : "imported run with that id"}. Import one with "ledger import --format openai-evals --agent ${agent} FILE", or give --score.`,
    );
  }
  const ranAt = samples.reduce((latest, entry) => Math.max(latest, timeMicrosOf(entry)), 0);
  if (ranAt < sinceMicros)
    throw new LedgerError(
      "not_found",
      `that run is from ${isoTime(ranAt)}, which is not recent. Import a newer one, or widen --since.`,
    );

  const credit = ({ event: { evaluation: { passed, score = 0 } = {} } }: Entry): number => {
    if (passed !== undefined) return Number(passed);
    if (score >= 0 && score <= 1) return score;
    throw new LedgerError(
      "usage",
      `a sample has the score ${score} and no pass or fail, so the run's scale is unknown. Give --score.`,
    );
  };
  const value = samples.reduce((total, entry) => total + credit(entry), 0) / samples.length;
  return {
    value,
    run: {
      id: first.event.evaluation?.runId ?? "",
      samples: samples.length,
      firstIndex: first.index,
      lastIndex: last.index,
    },
  };
}

function newestRun({ log }: Evidence, sinceMicros: number, isSample: (entry: Entry) => boolean): string | undefined {
  for (let [index, first] = [log.size - 1, firstIndexSince(log, sinceMicros)]; index >= first; index--) {
    const entry = entryFrom(log, index, ["import"]);
    if (entry && isSample(entry)) return entry.event.sessionId;
  }
  return undefined;
}
