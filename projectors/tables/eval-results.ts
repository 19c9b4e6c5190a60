import { timeMicrosOf } from "../../proto/entry.js";
import { entryTable } from "./table.js";

export const evalResults = entryTable({
  name: "eval_results",
  columns: {
    log_index: "BIGINT",
    agent: "VARCHAR",
    run_id: "VARCHAR",
    sample_id: "VARCHAR",
    name: "VARCHAR",
    model: "VARCHAR",
    passed: "BOOLEAN",
    score: "DOUBLE",
    cause: "VARCHAR",
    trust: "VARCHAR",
    time: "TIMESTAMP",
  },
  rowsOfEntry(entry) {
    const { kind, evaluation, name, llm, cause } = entry.event;
    if (kind !== "eval" || !evaluation) return [];
    const { runId, sampleId, passed, score } = evaluation;
    const source = { log_index: entry.index, agent: entry.agent, trust: entry.trust, time: timeMicrosOf(entry) };
    return [{ ...source, run_id: runId, sample_id: sampleId, name, model: llm?.model, passed, score, cause }];
  },
});
