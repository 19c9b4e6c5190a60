// A home's earlier logs. Each is a home of its own under archive/, and its content stays in the one vault.
import { join } from "node:path";
import { listIfPresent } from "../infra/files.js";
import { type Home, locateHome } from "../infra/home.js";
import { LedgerError } from "../proto/errors.js";
import { type Evidence, openEvidence } from "./evidence.js";

export interface OtherLog {
  readonly home: Home;
  readonly evidence: Evidence;
}

/** The homes that earlier logs were archived as. */
export function archivedHomes(home: Home): Home[] {
  return listIfPresent(home.archive).map((name) => locateHome(join(home.archive, name)));
}

/** The other logs that share a home's vault, newest first. One that is too damaged to open is left out. */
export function otherLogs(own: Home): OtherLog[] {
  const keeper = locateHome(own.keeper);
  const homes = [keeper, ...archivedHomes(keeper).reverse()].filter(({ root }) => root !== own.root);
  return homes.flatMap((home) => {
    try {
      return [{ home, evidence: openEvidence(home) }];
    } catch (error) {
      if (error instanceof LedgerError) return [];
      throw error;
    }
  });
}

/** The log that has an action: the home's own, or else one that shares its vault. */
export function logWithAction(home: Home, actionId: string): OtherLog {
  const own = { home, evidence: openEvidence(home) };
  const hasIt = ({ evidence }: OtherLog): boolean => evidence.find.action(actionId).length > 0;
  return hasIt(own) ? own : (otherLogs(home).find(hasIt) ?? own);
}
