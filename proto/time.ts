import { LedgerError } from "./errors.js";

const timestamp =
  /^(\d{4})-?(\d\d)-?(\d\d)(?:[T ](\d\d):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/i;

/**
 * Reads an ISO 8601 time, in any of its usual spellings, as microseconds since 1970.
 * A time with no zone is read as UTC, unless `zone` is "required".
 */
export function parseTimeMicros(text: string, zone: "required" | "optional" = "optional"): number | undefined {
  const match = timestamp.exec(text.trim());
  if (!match || (zone === "required" && match[8] === undefined)) return undefined;
  const part = (place: number): number => Number(match[place] ?? 0);
  const [month, hour, minute, second] = [part(2) - 1, part(4), part(5), part(6)];
  const midnight = new Date(0);
  midnight.setUTCFullYear(part(1), month, part(3));
  if (midnight.getUTCMonth() !== month || hour > 23 || minute > 59 || second > 60) return undefined;
  const seconds = midnight.getTime() / 1000 + hour * 3600 + (minute - offsetMinutes(match[8])) * 60 + second;
  return seconds * 1e6 + Number((match[7] ?? "").slice(0, 6).padEnd(6, "0"));
}

const unitMillis: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** Reads a duration such as `90s`, `30m` or `7d`, in milliseconds. */
export function parseDurationMillis(text: string): number {
  const [, amount, unit = ""] = /^(\d{1,9}(?:\.\d+)?) ?(ms|[smhdw])$/.exec(text.trim()) ?? [];
  const millis = Math.round(Number(amount) * (unitMillis[unit] ?? 0));
  if (millis > 0 && millis < 100 * 365 * 86_400_000) return millis;
  throw new LedgerError("usage", `${JSON.stringify(text)} is not a duration. Write it like 90s, 30m, 12h or 7d.`);
}

/** Reads a moment as a person gives it: an ISO 8601 time, or a duration before now. */
export function parseMomentMicros(text: string, nowMillis: number): number {
  try {
    return parseTimeMicros(text) ?? (nowMillis - parseDurationMillis(text)) * 1000;
  } catch {
    throw new LedgerError(
      "usage",
      `${JSON.stringify(text)} is not a time. Write it like 2026-03-01, 2026-03-01T09:30:00Z, or 2h for two hours ago.`,
    );
  }
}

export function isoTime(micros: number): string {
  return new Date(Math.floor(micros / 1000)).toISOString();
}

/** A span of time in words, such as "3 minutes". */
export function describeSpan(millis: number): string {
  const units = [
    ["day", 86_400_000],
    ["hour", 3_600_000],
    ["minute", 60_000],
  ] as const;
  const [unit, size] = units.find(([, length]) => millis >= length) ?? ["second", 1000];
  const amount = Math.floor(millis / size);
  return `${amount} ${unit}${amount === 1 ? "" : "s"}`;
}

function offsetMinutes(zone: string | undefined): number {
  const offset = /^([+-])(\d\d):?(\d\d)?$/.exec(zone ?? "");
  return offset ? (offset[1] === "-" ? -1 : 1) * (Number(offset[2]) * 60 + Number(offset[3] ?? 0)) : 0;
}
