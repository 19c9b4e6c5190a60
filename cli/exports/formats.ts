import type { Exporter } from "./job.js";

export const exportFormats = {
  bundle: async () => (await import("./bundle.js")).exportBundle,
  html: async () => (await import("./html.js")).exportHtml,
  duckdb: async () => (await import("./tables.js")).exportTables("duckdb"),
  parquet: async () => (await import("./tables.js")).exportTables("parquet"),
  jsonl: async () => (await import("./tables.js")).exportTables("json"),
  ocsf: async () => (await import("./ocsf.js")).exportOcsf,
} satisfies Record<string, () => Promise<Exporter>>;
