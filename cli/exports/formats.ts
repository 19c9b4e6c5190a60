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

export const exportFormats = {
  bundle: async () => (await import("./bundle.js")).exportBundle,
  html: async () => (await import("./html.js")).exportHtml,
  duckdb: async () => (await import("./tables.js")).exportTables("duckdb"),
  parquet: async () => (await import("./tables.js")).exportTables("parquet"),
  jsonl: async () => (await import("./tables.js")).exportTables("json"),
  ocsf: async () => (await import("./ocsf.js")).exportOcsf,
} satisfies Record<string, () => Promise<Exporter>>;
