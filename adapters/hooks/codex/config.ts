// Finds the one setting that matters in Codex's config.toml, in each way that TOML lets it be written.

/** Strings, comments, bare words, and any other character. */
const token = /"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*|[\w-]+|[\S\n]/gs;

/** Whether `features.hooks`, or its older name `codex_hooks`, is false. */
export function turnsHooksOff(toml: string): boolean {
  // With its spaces and comments gone, and each string cut down to the key that it could be, a line has one spelling.
  const lines = (toml.match(token) ?? [])
    .filter((text) => !text.startsWith("#"))
    .map((text) => (/^["']/.test(text) ? (/^.(\w+).$/.exec(text)?.[1] ?? "_") : text))
    .join("")
    .replace(/\{[^{}]*\}/g, (inline) => inline.replaceAll("\n", ""))
    .split("\n");
  let table = "";
  return lines.some((line) => {
    if (line.startsWith("[")) table = `${line.slice(1, -1)}.`;
    return /^features(\.|=\{(.*,)?)(codex_)?hooks=false\b/.test(table + line);
  });
}
