// Follows secrets from a tool's output to a later outgoing call. Only a keyed digest of each is ever kept.
import { unescape as decodePercents } from "node:querystring";
import { secretPatterns } from "../../../ledger/vault/secret-patterns.js";
import { isOutgoing, staysOnMachine } from "../gate/outgoing.js";
import { hasSign } from "../gate/signs.js";
import type { Call, StepContext } from "../gate/step-context.js";
import { hostOf } from "../shell/effects.js";
import type { Mark, NewMark, Past } from "./memory.js";

const maxCharacters = 256 * 1024;
const maxSecretsInOutput = 128;
const maxPieces = 10_000;

/** Ways to cut a text into tokens. A secret is remembered by its longest token, from the first way that finds one. */
const cuts = [/[A-Za-z0-9]{12,}/g, /[\w-]{8,}/g, /[^\s"'`&=:,;\\]{8,}/g];

/** Key prefixes and their vendors' sites. Sending a key to the vendor that issued it is normal use, not a leak. */
const issuers: readonly (readonly [RegExp, string])[] = [
  [/^sk-/, "openai anthropic openrouter deepseek"],
  [/^[sr]k_/, "stripe"],
  [/^(AIza|ya29)/, "googleapis"],
  [/^A[KS]IA/, "amazonaws"],
  [/^(gh[pousr]_|github_pat_)/, "github githubusercontent"],
  [/^glpat-/, "gitlab"],
  [/^xox/, "slack"],
  [/^npm_/, "npmjs"],
  [/^hf_/, "huggingface"],
];

/** The marks for the secrets in a call's output. In a file that holds secrets, less is needed for a value to count. */
export function secretMarks(output: unknown, source: Source, { trace }: Pick<Past, "trace">): NewMark[] {
  const text = textIn(output);
  const inFile = source.readsSecret ? [...text.matchAll(/https?:\/\/[^\s"']{1,300}/g)].slice(0, 16) : [];
  const sites = [...source.sites, ...inFile.map(([url]) => siteOf(hostOf(url)))];
  return secretsIn(text, source.readsSecret)
    .slice(0, maxSecretsInOutput)
    .flatMap(({ value, label }) => {
      const pieces = cuts.map((cut) => value.match(cut) ?? []).find(({ length }) => length > 0) ?? [];
      const [piece] = pieces.toSorted((left, right) => right.length - left.length);
      const issuer = issuers.find(([start]) => start.test(value))?.[1].split(" ") ?? [];
      const homes = new Set([...sites, ...issuer, ...label.toLowerCase().split(/[_-]/).slice(0, 1)]);
      return piece ? { family: "secret", key: trace(piece), notes: [...homes].slice(0, 16).map(trace) } : [];
    });
}

/** What is known of the call that gave an output. */
export interface Source {
  readonly readsSecret: boolean;
  /** The sites that the output came from. Sending a secret back to one of them is not a leak. */
  readonly sites: readonly string[];
}

export function sourceOf(contexts: readonly StepContext[]): Source {
  return {
    readsSecret: contexts.some((context) => hasSign("reads_secret", context)),
    sites: [...new Set(contexts.flatMap(({ step, call }) => sitesOf(step.hosts, call)))],
  };
}

function sitesOf(hosts: readonly string[], { mcp }: Pick<Call, "mcp">): string[] {
  return hosts.length > 0 || !mcp ? hosts.map(siteOf) : [`mcp ${mcp.server}`];
}

export function secretsSentBy(context: StepContext, past: Past): Mark[] {
  const { step, call } = context;
  if (!past.has("secret") || !isOutgoing(context) || staysOnMachine(context) || (call.mcp && call.writes.length > 0))
    return [];
  const sites = (step.name.startsWith("gh ") ? [] : sitesOf(step.hosts, call)).map(past.trace);
  // A secret may reach the step through a pipe or a here-document, so the whole command counts.
  const marks = secretsInCall(call, past);
  return marks.filter(({ notes = [] }) => sites.length === 0 || !sites.every((site) => notes.includes(site)));
}

const found = new WeakMap<Past, Mark[]>();

function secretsInCall({ shell, input, urls }: Call, past: Past): Mark[] {
  const marks =
    found.get(past) ??
    piecesOf(shell ?? textIn(input ?? urls)).flatMap((piece) => past.find("secret", past.trace(piece)));
  found.set(past, marks);
  return marks;
}

/** The pieces of a text, and of whatever in it is encoded with percents, base64 or hex. */
function piecesOf(whole: string): string[] {
  const text = whole.slice(0, maxCharacters);
  const plain = decodePercents(text);
  const decoded = (runs: RegExp, encoding: "base64" | "hex"): string =>
    (plain.match(runs) ?? []).map((run) => Buffer.from(run, encoding).toString("latin1")).join("\n");
  const readings = [
    text,
    plain,
    decoded(/[\w+/-]{12,}/g, "base64"),
    decoded(/[\w+-]{12,}/g, "base64"),
    decoded(/[\da-f]{16,}/gi, "hex"),
  ];
  const printable = [...new Set(readings)].map((reading) => reading.replace(/[^ -~]/g, " "));
  return [...new Set(printable.flatMap((reading) => cuts.flatMap((cut) => reading.match(cut) ?? [])))].slice(
    0,
    maxPieces,
  );
}

function secretsIn(text: string, isSecretFile: boolean): { value: string; label: string }[] {
  const shaped = secretPatterns.flatMap((pattern) =>
    [...text.matchAll(pattern)].map((match) => ({
      value: match.findLast((group) => group !== undefined) ?? "",
      label: /([\w-]*)[\s"'=:]*$/.exec(text.slice(Math.max(0, match.index - 40), match.index))?.[1] ?? "",
    })),
  );
  const assigned = isSecretFile ? [...text.matchAll(/\b([A-Za-z][\w-]{0,63})"? ?[=:] ?["']?([\w+/=-]{20,400})/g)] : [];
  return [
    // Source code is full of text like `token: string`, so outside secret files a value must also look random.
    ...shaped.filter(({ value }) => (isSecretFile ? value.length >= 8 : value.length >= 12 && looksRandom(value))),
    ...assigned.map(([, label = "", value = ""]) => ({ value, label })).filter(({ value }) => looksRandom(value)),
  ];
}

const looksRandom = (value: string): boolean => /\d/.test(value) && /[a-z]/i.test(value) && !value.startsWith("/");

/** The name that a host's owner registered: `github` in api.github.com, and `example` in example.co.uk. */
function siteOf(host: string): string {
  return /([^.]+)\.((com?|org|net|ac|gov)\.\w\w|[a-z]+)$/.exec(host)?.[1] ?? host;
}

/** The strings in a value, one on each line. */
function textIn(value: unknown): string {
  const pending = [value];
  let text = "";
  for (const next of pending) {
    if (typeof next === "string") text += `${next.slice(0, maxCharacters - text.length)}\n`;
    else if (typeof next === "object" && next !== null && pending.length < maxPieces)
      pending.push(...Object.values(next).slice(0, maxPieces));
    if (text.length >= maxCharacters) break;
  }
  return text;
}
