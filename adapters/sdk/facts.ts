// What a caller says about an action, and how that becomes an event that the ledger accepts.
import { derivedId } from "../../ledger/digests.js";
import { boundedName, type Event, type Kind, nowMicros, type Phase } from "../../proto/event.js";
import { codePattern, idPattern, newId } from "../../proto/ids.js";
import { contentJson } from "./content.js";
import type { Draft } from "./draft.js";

/** What a person needs in order to understand an action. It is kept in the vault, redacted and encrypted. */
export interface Description {
  /** One line. The default is made from the command, or from the action's name and what it names. */
  readonly summary?: string | undefined;
  /** A shell command. The files and hosts that it names are found in it. */
  readonly command?: string | undefined;
  /** What a person asked for. It starts a new turn of the session. */
  readonly prompt?: string | undefined;
  /** What relative paths start from. The default is this process's folder. */
  readonly cwd?: string | undefined;
  readonly repository?: string | undefined;
  readonly branch?: string | undefined;
  readonly reads?: readonly string[] | undefined;
  readonly writes?: readonly string[] | undefined;
  readonly urls?: readonly string[] | undefined;
}

/** What any one event may carry. event.proto documents the fields that it shares with Event. */
export interface Details
  extends Pick<
    Event,
    "durationMs" | "tool" | "llm" | "process" | "decision" | "evaluation" | "intent" | "inferred" | "callId"
  > {
  /** Any value. Only its keyed digest and its size are recorded. */
  readonly input?: unknown;
  readonly output?: unknown;
  readonly details?: Description | undefined;
  /** A short code for why it failed, or for what a note is about. */
  readonly cause?: string | undefined;
  /** The ids of up to 16 actions that this one links to. */
  readonly related?: readonly string[] | undefined;
}

/** What a client gives to each of its actions, unless the action has its own. */
export interface Defaults {
  /** A raw id or a pseudonym. Only the pseudonym is logged. */
  readonly session?: string | undefined;
  /** The id of the action that this one runs under. */
  readonly parent?: string | undefined;
  /** A short code for what made the event, such as "langchain". */
  readonly adapter?: string | undefined;
  readonly project?: string | undefined;
}

/** What all events of one action share. */
export interface Subject extends Defaults {
  /** The default is "tool" for an action, and "other" for a note. */
  readonly kind?: Kind | undefined;
  readonly name?: string | undefined;
  /** The action's id, if the caller has one that is unique across sessions. */
  readonly id?: string | undefined;
  /** The provider's own id for the call. */
  readonly callId?: string | undefined;
}

export interface Facts extends Subject, Omit<Details, "callId"> {}

const eventPrefix = `${newId("evt")}.`;
let events = 0;

/** A name or a code that is out of bounds is cut to fit, since refusing it would lose the event. */
export function draftOf(subject: Subject, phase: Phase, details: Details, claimedAgent: string | undefined): Draft {
  const { input, output } = details;
  events += 1;
  const event: Event = {
    id: eventPrefix + events,
    kind: subject.kind ?? "other",
    phase,
    actionId: subject.id && idOf(subject.id),
    parentActionId: subject.parent && idOf(subject.parent),
    callId: nameOf(details.callId ?? subject.callId),
    sessionId: undefined,
    name: nameOf(subject.name),
    timeMicros: nowMicros(),
    inputDigest: undefined,
    inputBytes: undefined,
    outputDigest: undefined,
    outputBytes: undefined,
    durationMs: details.durationMs,
    cause: codeOf(details.cause),
    inferred: details.inferred,
    adapter: codeOf(subject.adapter),
    project: nameOf(subject.project),
    claimedAgent: nameOf(claimedAgent),
    relatedActionIds: details.related?.slice(0, 16).map(idOf),
    tool: details.tool,
    llm: details.llm,
    process: details.process,
    decision: details.decision,
    evaluation: details.evaluation,
    intent: details.intent,
  };
  const session = subject.session ? String(subject.session) : undefined;
  return {
    event,
    session,
    input: input === undefined ? undefined : contentJson(input),
    output: output === undefined ? undefined : contentJson(output),
    details: details.details && detailsRequest(event, session, details.details),
  };
}

/** It is made at the call, since the agent may change its values afterwards. */
function detailsRequest(
  { actionId, name, timeMicros }: Event,
  sessionId: string | undefined,
  given: Description,
): string {
  return contentJson({ actionId, sessionId, name, timeMicros, details: { ...given, cwd: given.cwd ?? process.cwd() } });
}

export function idOf(id: string): string {
  return idPattern.test(id) ? String(id) : derivedId("act", String(id));
}

/** "TypeError" becomes "type_error". */
export function codeOf(text: string | undefined): string | undefined {
  if (!text) return undefined;
  if (codePattern.test(text)) return String(text);
  const words = String(text).replace(/([a-z0-9])([A-Z])/g, "$1_$2");
  const code = words.toLowerCase().replace(/[^a-z0-9_.:-]+/g, "_");
  return code.replace(/^[_.:-]+/, "").slice(0, 64) || undefined;
}

/** An error's class, which unlike its message holds no content. */
export function causeOf(error: unknown): string {
  try {
    return (error instanceof Error && codeOf(error.name)) || "error";
  } catch {
    return "error";
  }
}

function nameOf(name: string | undefined): string | undefined {
  return name === undefined || name === null ? undefined : boundedName(String(name));
}
