import type { Home } from "../../infra/home.js";
import type { Question } from "../../ledger/bundle/statement.js";
import type { Evidence } from "../../ledger/evidence.js";
import type { Discloser } from "./content.js";

export interface ExportJob {
  readonly home: Home;
  readonly evidence: Evidence;
  readonly question: Question;
  /** A draft in a folder of its own, which may hold scratch files too. */
  readonly path: string;
  readonly table: string | undefined;
  readonly discloser: Discloser | undefined;
}

/** Writes the file, and returns how many entries it covers. */
export type Exporter = (job: ExportJob) => Promise<number>;
