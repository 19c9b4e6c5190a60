// Compares the output that a guide prints with what a command really printed.

/** An id such as ses_8a41e7b05c, whole or cut short. */
const id = /\b[a-z]{2,3}_[0-9a-f]{8,}\b/;
const duration = /\b\d[\d.]* ?(?:ms|s|min|m|h)\b(?: \d+ ?(?:s|min|m)\b)?/;

/** What may differ from one run to the next, and what must then stand in its place. Ids are captured. */
const varying: readonly (readonly [RegExp, string])[] = [
  [id, `(${id.source})`],
  [/…/, ".*"],
  [/\b[0-9a-f]{7,}\b/, "[0-9a-f]+"],
  [duration, duration.source],
  [/\d+ (?:second|minute)s? ago/, ".+"],
  [/\d(?:[\d,.]*\d)?/, String.raw`\d[\d,.]*`],
  [/ +/, " +"],
  [/[^\w ]/, ""],
];
const anyVarying = new RegExp(varying.map(([pattern]) => `(${pattern.source})`).join("|"), "g");

function patternOf(line: string): RegExp {
  const source = line.trim().replace(anyVarying, (text, ...groups) => {
    const [, standIn] = varying[groups.findIndex((group) => group !== undefined)]!;
    return standIn || `\\${text}`;
  });
  return new RegExp(`^${source}$`);
}

/** The ids that the guides print, each with the id that this run has in its place. */
export class PrintedIds {
  readonly #real = new Map<string, string>();

  /** Gives the first printed line that the real output lacks. The lines must come in order, and others may lie between. */
  missingLine(printed: readonly string[], output: string): string | undefined {
    const lines = output.split("\n").map((line) => line.trim());
    let next = 0;
    for (const line of printed.filter((one) => !["", "…"].includes(one.trim()))) {
      const pattern = patternOf(line);
      const found = lines.findIndex((one, index) => index >= next && pattern.test(one));
      if (found < 0) return line;
      const [, ...real] = pattern.exec(lines[found]!)!;
      for (const [index, one] of (line.match(new RegExp(id, "g")) ?? []).entries()) this.#real.set(one, real[index]!);
      next = found + 1;
    }
    return undefined;
  }

  /** A command may use only an id, or the start of one, that the reader has been shown. */
  substitute(command: string): string {
    return command.replace(new RegExp(id, "g"), (used) => {
      const [, real] = [...this.#real].find(([printed]) => printed.startsWith(used)) ?? [];
      if (!real) throw new Error(`"${command}" uses ${used}, which no earlier output shows`);
      return real.slice(0, used.length);
    });
  }
}
