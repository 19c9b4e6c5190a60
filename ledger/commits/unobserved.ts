// Which of a session's calls may have changed files unseen. It needs only the log, so every reader agrees.
import type { Entry } from "../../proto/entry.js";
import type { ActionClass } from "../../proto/event.js";
import { mayHaveActed } from "../details/outcomes.js";
import { grouped } from "../grouped.js";
import type { Action } from "../lifecycle/action.js";
import type { JudgedSession } from "../verify/judge-session.js";
import { changeCauses } from "./change.js";

export const observationFaults = {
  timeout: "looking at the repository took too long",
  too_many: "there were too many files",
  git_missing: "the ledger could not find git",
  git_failed: "git could not read the repository",
  start_unseen: "the ledger did not see the call start",
  vault_failed: "the vault could not be written",
} as const;
export type ObservationFault = keyof typeof observationFaults;

const unheard = "the ledger was not running, or the call ran outside a git repository";

interface Classed {
  readonly actionClass?: ActionClass | undefined;
  readonly commands?: readonly string[] | undefined;
}

export function mayWrite({ actionClass, commands = [] }: Classed): boolean {
  if (actionClass === undefined || actionClass === "read_only") return false;
  return commands.length > 0 || ["write_low", "write_high", "unclassified"].includes(actionClass);
}

export function hasObservedFiles({ entries }: Pick<JudgedSession, "entries">): boolean {
  return entries.some(isObservation) || faultIn(entries) !== undefined;
}

/** Only a hook's edge observes files, so an SDK's note is never taken for an observation. */
export function isObservation({ channel, event }: Entry): boolean {
  return channel === "hook" && event.cause === changeCauses.observed;
}

/** Why a call's changes are not all known, in words, if one of its notes says so. */
export function faultIn(notes: readonly Entry[]): string | undefined {
  const stated = notes.find(({ channel, event }) => channel === "hook" && event.cause === changeCauses.unobserved);
  const known = Object.entries(observationFaults).find(([fault]) => fault === stated?.event.name);
  return stated && (known?.[1] ?? "of a fault that this version does not know");
}

/** Each such call, with the reason in words. A session whose files were never observed has none. */
export function unobservedCalls(session: Pick<JudgedSession, "entries" | "actions">): Map<Action, string> {
  if (!hasObservedFiles(session)) return new Map();
  const byAction = grouped(session.entries, ({ agent, event }) => `${agent} ${event.actionId}`);
  const reasonFor = (action: Action): string | undefined => {
    const { agent, actionId, request, outcome } = action;
    if (request?.channel !== "hook" || !outcome || !mayHaveActed(action)) return undefined;
    const own = byAction.get(`${agent} ${actionId}`) ?? [];
    const isNoted = own.some(isObservation);
    return faultIn(own) ?? (!isNoted && mayWrite(request.event.tool ?? {}) ? unheard : undefined);
  };
  return new Map(
    session.actions.flatMap((action) => {
      const reason = reasonFor(action);
      return reason ? [[action, reason] as const] : [];
    }),
  );
}
