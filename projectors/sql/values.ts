import {
  DuckDBDecimalValue,
  DuckDBIntervalValue,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  type DuckDBValueConverter,
  type Json,
  JsonDuckDBValueConverter,
} from "@duckdb/node-api";

/** DuckDB's JSON, but numbers are numbers wherever that is exact, and times are ISO 8601 in UTC. */
export const toJson: DuckDBValueConverter<Json> = (value, type, converter) => {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value instanceof DuckDBDecimalValue)
    return Number.isSafeInteger(Number(value.value)) ? value.toDouble() : String(value);
  if (value instanceof DuckDBTimestampValue || value instanceof DuckDBTimestampTZValue)
    return isoOf(value.micros) ?? String(value);
  if (value instanceof DuckDBIntervalValue) return String(value);
  return JsonDuckDBValueConverter(value, type, converter);
};

/** With six decimals only where the time has them. */
function isoOf(micros: bigint): string | undefined {
  const extra = ((micros % 1000n) + 1000n) % 1000n;
  const date = new Date(Number((micros - extra) / 1000n));
  if (Number.isNaN(date.getTime())) return undefined;
  return extra === 0n ? date.toISOString() : date.toISOString().replace("Z", `${String(extra).padStart(3, "0")}Z`);
}
