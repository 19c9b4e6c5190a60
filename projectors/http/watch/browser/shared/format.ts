// Numbers, times and names as the pages show them, in the reader's own locale and zone.

/** Marks that reorder or hide text could make one name read as another, so they are spelled out. */
export function visible(text: string): string {
  return text.replace(
    /(?![\n\r\t])[\p{Cc}\p{Bidi_Control}]/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** A code such as `fail_closed` or `inputTokens`, as words. */
export function words(code: string): string {
  return code.replace(/_|(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
}

export function count(amount: number): string {
  return amount.toLocaleString();
}

export function plural(amount: number, one: string, many = `${one}s`): string {
  return `${count(amount)} ${amount === 1 ? one : many}`;
}

export function compact(amount: number): string {
  return amount < 10_000 ? count(amount) : amount.toLocaleString([], { notation: "compact", maximumFractionDigits: 1 });
}

export function dollars(amount: number): string {
  const digits =
    amount > 0 && amount < 0.1
      ? { maximumSignificantDigits: 2 }
      : { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return `$${amount.toLocaleString([], digits)}`;
}

export function span(millis: number): string {
  if (millis < 1000) return `${Math.round(millis)} ms`;
  if (millis < 60_000) return `${(millis / 1000).toFixed(1)} s`;
  return millis < 3_600_000 ? `${Math.round(millis / 60_000)} min` : `${(millis / 3_600_000).toFixed(1)} h`;
}

export function size(bytes: number): string {
  if (bytes < 1024) return plural(bytes, "byte");
  return bytes < 1 << 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / (1 << 20)).toFixed(1)} MiB`;
}

const timeOfDay = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });
const dayAndTime = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

/** The time alone, if it is today's or the day is said elsewhere. */
export function moment(iso: string | number, only?: "time"): string {
  const date = new Date(iso);
  if (Number.isNaN(date.getTime())) return String(iso);
  return (only || date.toDateString() === new Date().toDateString() ? timeOfDay : dayAndTime).format(date);
}

export function day(iso: string): string {
  return new Date(iso).toLocaleDateString([], { dateStyle: "full" });
}

/** The zone that `moment` uses, such as "Europe/Paris". */
export const timeZone = timeOfDay.resolvedOptions().timeZone;
