// Redaction reads bytes as Latin-1, so binary output, and UTF-8 that is split anywhere, come through unchanged.
import { LRUCache } from "lru-cache";
import { longestSecret, secretPatterns } from "./secret-patterns.js";

const mask = "[REDACTED]";

/** Any piece of a known secret that is this long is redacted, so printing it in parts does not get it through. */
const shortestPiece = 12;
/** Every such piece holds one of the secret's aligned runs of this length. A shorter secret is a placeholder. */
const anchorLength = 6;

/** A secret lies in `start` to `end`. The text that gave it away begins at `from`. */
interface Span {
  readonly from: number;
  readonly start: number;
  readonly end: number;
}

/**
 * Masks whatever looks like a secret, and the known `secrets` whatever they look like. Where the data spells out
 * a text a few characters at a time, the global pattern `pieces` finds those, and they are read as one too.
 */
export function redact(data: Uint8Array | string, secrets: readonly string[] = [], pieces?: RegExp): Buffer {
  const bytes = typeof data === "string" ? Buffer.from(data) : Buffer.from(data.buffer, data.byteOffset, data.length);
  const text = bytes.toString("latin1");
  const spans = allSecretsIn(text, secrets, pieces);
  return spans.length === 0 ? bytes : masked(text, spans);
}

const stretchBytes = 1024 * 1024;
/** How much of a stream the longest secret can take up when it comes a few characters to an event. */
const longestInPieces = 512 * 1024;

/** `redact`, for data that is too large to hold. Each stretch is searched along with the start of the next. */
export async function* redactStretches(
  chunks: AsyncIterable<Buffer>,
  secrets: readonly string[] = [],
  pieces?: RegExp,
): AsyncGenerator<Buffer> {
  const searchedBytes = stretchBytes + (pieces ? longestInPieces : 2 * longestSecret);
  let text = "";
  /** The secrets that were found past the end of the last stretch. One that began in that stretch starts below zero. */
  let carried: Span[] = [];
  const next = (length: number): Buffer => {
    const spans = merged([...carried, ...allSecretsIn(text.slice(0, searchedBytes), secrets, pieces)]);
    const begun = spans.filter(({ start }) => start < length);
    const isMasked = (begun[0]?.start ?? 0) < 0;
    const stretch = masked(
      text.slice(0, length),
      begun.map((span) => ({ ...span, start: Math.max(0, span.start) })),
    );
    carried = spans
      .filter(({ end }) => end > length)
      .map(({ from, start, end }) => ({ from: from - length, start: start - length, end: end - length }));
    text = text.slice(length);
    return isMasked ? stretch.subarray(mask.length) : stretch;
  };
  for await (const chunk of chunks) {
    text += chunk.toString("latin1");
    while (text.length >= searchedBytes) yield next(stretchBytes);
  }
  yield next(text.length);
}

/** `redact` for a stream. It holds back an unfinished line, since the next chunk could complete a secret. */
export class Redactor {
  readonly #secrets: readonly string[];
  #held = "";
  #maskedUntil = 0;

  constructor(secrets: readonly string[] = []) {
    this.#secrets = secrets;
  }

  /** Takes a chunk, and returns the bytes that are now safe to store. */
  write(chunk: Uint8Array): Buffer {
    const added = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString("latin1");
    const text = this.#held + added;
    this.#held = text;
    const lineEnd = Math.max(added.lastIndexOf("\n"), added.lastIndexOf("\r")) + 1;
    if (lineEnd === 0 && text.length < 2 * longestSecret) return Buffer.alloc(0);

    const safe = Math.max(lineEnd > 0 ? text.length - added.length + lineEnd : 0, text.length - longestSecret);
    const spans = this.#spansIn(text);
    let cut = safe;
    for (const { from, end } of spans.toReversed()) if (from < cut && (end > cut || end === safe)) cut = from;
    // Overlapping secrets can run on without end. Only the last of them is held, with a note of how far it is masked.
    const endless = cut < text.length - 2 * longestSecret ? spans.find(({ end }) => end > cut) : undefined;
    if (endless) cut = Math.max(endless.start, endless.end - longestSecret);
    this.#held = text.slice(cut);
    this.#maskedUntil = endless ? endless.end - cut : cut === 0 ? this.#maskedUntil : 0;
    const done = spans.filter(({ end }) => end <= cut);
    return masked(text.slice(0, endless?.start ?? cut), done);
  }

  /** Returns what was held back. */
  end(): Buffer {
    const rest = masked(this.#held, this.#spansIn(this.#held));
    [this.#held, this.#maskedUntil] = ["", 0];
    return rest;
  }

  #spansIn(text: string): Span[] {
    const spans = secretsIn(text, this.#secrets);
    return this.#maskedUntil > 0 ? merged([{ from: 0, start: 0, end: this.#maskedUntil }, ...spans]) : spans;
  }
}

function allSecretsIn(text: string, secrets: readonly string[], pieces: RegExp | undefined): Span[] {
  const whole = secretsIn(text, secrets);
  return pieces ? merged([...whole, ...secretsAcross([...text.matchAll(pieces)], secrets)]) : whole;
}

/** In order, with overlaps merged. */
function secretsIn(text: string, secrets: readonly string[]): Span[] {
  const spans = secrets.flatMap((secret) => piecesOf(secret, text));
  for (const pattern of secretPatterns) {
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const secret = match.findLast((group) => group !== undefined) ?? "";
      spans.push({ from: match.index, start: pattern.lastIndex - secret.length, end: pattern.lastIndex });
    }
  }
  return merged(spans);
}

function secretsAcross(pieces: readonly RegExpExecArray[], secrets: readonly string[]): Span[] {
  const found = secretsIn(pieces.map(([piece]) => piece).join(""), secrets);
  const spans: Span[] = [];
  let [offset, next] = [0, 0];
  for (const { index, 0: piece } of pieces) {
    const until = offset + piece.length;
    for (let span = found[next]; span && span.start < until; span = found[++next]) {
      const [start, end] = [index + Math.max(0, span.start - offset), index + Math.min(until, span.end) - offset];
      if (start < end) spans.push({ from: start, start, end });
      if (span.end > until) break;
    }
    offset = until;
  }
  return spans;
}

function merged(spans: Span[]): Span[] {
  const apart: Span[] = [];
  for (const span of spans.sort((left, right) => left.start - right.start)) {
    const last = apart.at(-1);
    if (!last || span.start >= last.end) apart.push(span);
    else apart[apart.length - 1] = { ...last, from: Math.min(last.from, span.from), end: Math.max(last.end, span.end) };
  }
  return apart;
}

function piecesOf(known: string, text: string): Span[] {
  if (known.length < anchorLength) return [];
  const { secret, anchors } = searches.memo(known);
  const spans: Span[] = [];
  for (let match = anchors.exec(text); match; match = anchors.exec(text)) {
    let next = match.index + 1;
    for (let place = 0; place < secret.length; place += anchorLength) {
      if (!secret.startsWith(match[0], place)) continue;
      const shift = match.index - place;
      let [start, end] = [place, place];
      while (start > 0 && secret[start - 1] === text[shift + start - 1]) start -= 1;
      while (end < secret.length && secret[end] === text[shift + end]) end += 1;
      if (end - start < Math.min(shortestPiece, secret.length)) continue;
      const last = spans.at(-1);
      if (last && last.start <= shift + start && shift + end <= last.end) continue;
      spans.push({ from: shift + start, start: shift + start, end: shift + end });
      next = Math.max(next, shift + end - anchorLength + 1);
    }
    anchors.lastIndex = next;
  }
  return spans;
}

const searches = new LRUCache({ max: 512, memoMethod: searchFor });

function searchFor(known: string): { secret: string; anchors: RegExp } {
  const secret = Buffer.from(known).toString("latin1");
  const runs = secret.match(new RegExp(`.{${anchorLength}}`, "gs")) ?? [];
  return { secret, anchors: new RegExp(runs.map((run) => run.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("|"), "g") };
}

function masked(text: string, spans: readonly Span[]): Buffer {
  const kept = spans.map(({ start }, place) => text.slice(spans[place - 1]?.end ?? 0, start));
  return Buffer.from([...kept, text.slice(spans.at(-1)?.end ?? 0)].join(mask), "latin1");
}
