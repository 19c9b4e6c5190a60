/** Text as one word of a POSIX shell, always in quotes. */
export function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The same, but quoted only where it must be. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : quoted(text);
}

/** The command line that a shell would split into these words. In `NAME=a b` only the value is quoted, so it still assigns. */
export function commandLineOf(words: readonly string[]): string {
  return words.map((word) => word.replace(/^(\w+=)?(.*)$/s, (_, name = "", rest) => name + shellWord(rest))).join(" ");
}
