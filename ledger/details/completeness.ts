// Says in plain words whether a session's record is complete, and what it cannot see.
import { hasObservedFiles, unobservedCalls } from "../commits/unobserved.js";
import { missedCause } from "../coverage/coverage.js";
import { sandboxProfileIn } from "../coverage/sandboxed.js";
import type { Usage } from "../coverage/usage.js";
import { grouped } from "../grouped.js";
import { countVerdicts } from "../lifecycle/verdict.js";
import type { JudgedSession } from "../verify/judge-session.js";
import { detailsPartOf } from "./format.js";
import type { Opened, Withheld } from "./steps.js";

/** The causes of a session note that says why the client's transcript gave less than it should. */
export const transcriptFaults = {
  transcript_missing:
    "The client's transcript could not be opened, so model calls and missed tool calls may be absent.",
  transcript_damaged: "Some lines of the client's transcript could not be read, so their facts are absent.",
  transcript_unrecognized:
    "The client's transcript is in a form that this version does not know, so its model calls are absent.",
} as const;
export type TranscriptFault = keyof typeof transcriptFaults;

const withheldSentences: Record<Withheld, string> = {
  locked: 'are not shown because the vault is locked. Run "ledger vault unlock" on the ledger\'s own machine',
  erased: "were erased, on request or because they expired",
  missing: "are missing from the vault, and the log has no erasure of them",
  tampered: "do not match the digests in the log, so they are not shown",
  undisclosed: "were not disclosed to this reader",
  unreadable: "are in a form that this version cannot read",
};

export interface Completeness {
  /** One or two sentences. */
  readonly statement: string;
  /** What the record cannot see or show, a sentence each. */
  readonly limits: readonly string[];
}

/** `opened` is what became of the details of each step and prompt. */
export function completenessOf(session: JudgedSession, usage: Usage, opened: readonly Opened[]): Completeness {
  return { statement: statementOf(session), limits: limitsOf(session, usage, opened) };
}

function statementOf({ verdict, findings, actions, calls, entries }: JudgedSession): string {
  if (verdict === "fail_closed") return `Do not rely on this record: ${firstFailure(findings)}.`;
  const gaps = calls.filter(({ gap }) => gap).length;
  const { partial } = countVerdicts(actions);
  const changed = actions.filter(({ reasons }) => reasons.includes("input_changed")).length;
  const lacks = [
    gaps > 0 && `the installed hook never saw ${some(gaps, "tool call")}`,
    partial > changed && `the outcome of ${some(partial - changed, "action")} is not known`,
    changed > 0 && `${some(changed, "action")} ran with another input than was requested`,
  ].filter(Boolean);
  if (lacks.length > 0) return `The record is intact but not complete: ${lacks.join(", and ")}.`;
  const last = entries.findLast(({ channel }) => channel === "hook");
  const isOpen = last !== undefined && last.event.cause !== "session_ended";
  const whole = "every recorded action has its request and its outcome, and each entry is proved";
  const { size } = unobservedCalls({ entries, actions });
  if (size > 0) return `The files that ${some(size, "call")} changed are not all known. Otherwise ${whole}.`;
  return `The record is complete${isOpen ? " so far" : ""}: ${whole}.`;
}

function firstFailure(findings: JudgedSession["findings"]): string {
  return findings.find(({ verdict }) => verdict === "fail_closed")?.detail ?? "";
}

function limitsOf({ entries, actions }: JudgedSession, usage: Usage, opened: readonly Opened[]): string[] {
  const tools = actions.filter(({ first }) => first.event.kind === "tool");
  const channels = new Set(entries.map(({ channel }) => channel));
  const imported = tools.filter(({ first }) => first.channel === "import" && first.event.cause !== missedCause);
  const hasDetails = entries.some(({ event }) => detailsPartOf(event));
  const lastRead = entries.findLast(({ channel, event }) => channel === "import" && event.kind === "llm")?.index ?? 0;
  const faults = Object.entries(transcriptFaults).filter(([fault]) =>
    // A transcript that was missing at one turn's end may have been there at the next.
    entries.some(({ index, event }) => event.cause === fault && (fault === "transcript_damaged" || index > lastRead)),
  );
  const unobserved = [...grouped([...unobservedCalls({ entries, actions }).values()], (why) => why)];
  const limits = [
    ...Object.entries(withheldSentences).map(([why, sentence]) => {
      const count = opened.filter(({ withheld }) => withheld === why).length;
      return count > 0 && `The details of ${some(count, "step or prompt", "steps or prompts")} ${sentence}.`;
    }),
    opened.some(({ details }) => details?.cut) && "Some details were too long, and only their start is kept.",
    tools.length > 0 &&
      !hasDetails &&
      'No details were kept, so there are no prompts, files or hosts. Running "ledger setup" where the agent runs keeps them for later sessions.',
    tools.length === 0 &&
      channels.has("gateway") &&
      !channels.has("hook") &&
      "No hook recorded this session, so what its tools did is not known.",
    imported.length > 0 &&
      `The record of ${some(imported.length, "tool call")} was imported afterwards, and could have been edited before that.`,
    ...unobserved.map(
      ([why, { length }]) => `The files that ${some(length, "call")} changed are not all known, because ${why}.`,
    ),
    opened.some(({ details }) => details?.shared) &&
      "Some calls overlapped, so each of them is given the files that changed meanwhile.",
    ...(opened.some(({ details }) => details?.command !== undefined) ? blindSpotsOf(entries) : []),
    ...faults.map(([, sentence]) => sentence),
    usage.calls === 0 && faults.length === 0 && "No model calls were recorded, so the cost is not known.",
    usage.callsOnClientsWord > 0 &&
      `The tokens of ${some(usage.callsOnClientsWord, "model call")} are the client's own word, and the cost is estimated from them.`,
    usage.callsWithoutCost > 0 &&
      `The cost leaves out ${some(usage.callsWithoutCost, "model call")} with no known price.`,
  ];
  return limits.filter((limit) => limit !== false);
}

/** What a script can do unseen depends on whether files were observed, and on whether a sandbox saw the connections. */
function blindSpotsOf(entries: JudgedSession["entries"]): string[] {
  const [seesFiles, seesHosts] = [hasObservedFiles({ entries }), sandboxProfileIn(entries) !== undefined];
  const ignored =
    "Changes to files that git ignores, or that lie outside a repository, are known only if a call named them.";
  if (seesFiles && seesHosts) return [ignored, "Files that were read are those that each call named."];
  const named = seesFiles ? "Hosts, and files that were read," : seesHosts ? "Files" : "Files and hosts";
  const unseen = `${named} are those that each call named. What ${seesFiles || seesHosts ? "else " : ""}a script or a build did inside is not seen.`;
  return seesFiles ? [ignored, unseen] : [unseen];
}

function some(count: number, singular: string, plural = `${singular}s`): string {
  return `${count} ${count === 1 ? singular : plural}`;
}
