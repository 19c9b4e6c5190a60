// Figures and texts, short enough for one cell of a table.

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount >= 1 || amount === 0 ? 2 : amount >= 0.01 ? 4 : 6)}`;
}

/** Such as "4s", "3m 12s" or "2h 5m". */
export function shortSpan(millis: number): string {
  const seconds = Math.round(millis / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** One line of at most `width` characters. */
export function clipped(text: string, width: number): string {
  const characters = [
    ...text
      .slice(0, 8 * width)
      .replace(/\s+/g, " ")
      .trim(),
  ];
  return characters.length > width ? `${characters.slice(0, width - 1).join("")}…` : characters.join("");
}

/** Enough of a pseudonym to name it in a command. Any other id is kept whole. */
export function shortId(id: string): string {
  return /^(ses|act|alr)_[0-9a-f]{32}$/.test(id) ? id.slice(0, 14) : id;
}
