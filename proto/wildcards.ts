export const hasWildcard = (text: string): boolean => /[*?[]/.test(text);

/** Matches `*`, `?` and `[…]` as a shell does within one name. Its time is at most the product of the two lengths. */
export function fits(name: string, pattern: string): boolean {
  if (name === pattern) return true;
  if (!hasWildcard(pattern)) return false;
  // Most patterns are a `*` and an ending.
  if (pattern.startsWith("*") && !hasWildcard(pattern.slice(1))) return name.endsWith(pattern.slice(1));
  return fitsTokens(name, pattern.match(/\[[!^]?(?:\[:\w+:\]|[^\]]){1,64}\]|./gs) ?? [], acceptsAsShell);
}

/** Like `fits`, but only `*` is special. It is for names that may hold brackets, such as models and IPv6 hosts. */
export function fitsStars(name: string, pattern: string): boolean {
  return fitsTokens(name, pattern.split(""), (token, character) => token === character);
}

/**
 * Whether a list of patterns includes something. The last matching pattern decides, and one that starts with `!`
 * excludes.
 */
export function listed(
  patterns: readonly string[],
  matches: (pattern: string, isException: boolean) => boolean,
): boolean {
  return deciding(patterns, matches) !== undefined;
}

/** The pattern that makes `listed` true, if there is one. */
export function deciding(
  patterns: readonly string[],
  matches: (pattern: string, isException: boolean) => boolean,
): string | undefined {
  const last = patterns.findLast((pattern) =>
    pattern.startsWith("!") ? matches(pattern.slice(1), true) : matches(pattern, false),
  );
  return last?.startsWith("!") ? undefined : last;
}

export const isNamed = (patterns: readonly string[], name: string): boolean =>
  listed(patterns, (pattern) => fits(name, pattern));

/** After a mismatch, only the latest `*` takes one more character. That is enough, and it bounds the time. */
function fitsTokens(name: string, tokens: readonly string[], accepts: typeof acceptsAsShell): boolean {
  let [token, place, star, resume] = [0, 0, -1, 0];
  while (place < name.length) {
    if (tokens[token] === "*") [star, resume] = [token++, place];
    else if (accepts(tokens[token], name.charAt(place))) [token, place] = [token + 1, place + 1];
    else if (star < 0) return false;
    else [token, place] = [star + 1, ++resume];
  }
  return tokens.slice(token).every((rest) => rest === "*");
}

function acceptsAsShell(token: string | undefined, character: string): boolean {
  if (token === undefined || token.length === 1) return token === "?" || token === character;
  const [, negated, set = ""] = /^\[([!^]?)(.*)\]$/s.exec(token) ?? [];
  if (set.includes("[:")) return true;
  const ranges = [...set.matchAll(/(.)(?:-(.))?/gs)];
  return ranges.some(([, low = "", high = low]) => low <= character && character <= high) === !negated;
}
