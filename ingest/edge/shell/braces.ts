import { shellBounds, Unreviewable, unknown } from "./step.js";

/** Expands `{a,b}`, innermost first. A range of numbers gives its two ends, which stand for the rest. */
export function braces(text: string): string[] {
  const match = /\{([^{}]*,[^{}]*|-?\d+\.\.-?\d+)\}/.exec(text);
  if (!match) return [text.includes("..") && text.includes("{") ? unknown : text];
  const [whole, body = ""] = match;
  const [before, rest] = [text.slice(0, match.index), text.slice(match.index + whole.length)];
  if (rest.split("{").length + before.split("{").length > 10) throw new Unreviewable("shell_bound");
  const results: string[] = [];
  for (const choice of body.split(body.includes(",") ? "," : "..")) {
    results.push(...braces(before + choice + rest));
    bounded(results);
  }
  return [...new Set(results)];
}

export function bounded(words: string[]): string[] {
  const characters = words.reduce((sum, word) => sum + word.length, 0);
  if (words.length > shellBounds.words || characters > shellBounds.characters) throw new Unreviewable("shell_bound");
  return words;
}
