import { type Home, locateHome } from "../../infra/home.js";
import { otherLogs } from "../../ledger/archive.js";
import { type Evidence, openEvidence } from "../../ledger/evidence.js";
import { erase, type Outcome, previewErasure, type Wanted } from "../../ledger/vault/erase.js";
import { wantedOfAction, wantedOfSession, wantedPreviews } from "../../ledger/vault/wanted.js";
import { resolveSession } from "../../ledger/verify/session.js";
import { LedgerError } from "../../proto/errors.js";
import { parseMomentMicros } from "../../proto/time.js";
import { type Invocation, usage } from "../invocation.js";
import { counted, plain } from "../output/terminal.js";
import { ensureUp, logRecord } from "../services/control.js";

interface Options {
  action?: string;
  session?: string;
  before?: string;
  olderThan?: string;
  dryRun?: boolean;
}

export async function eraseContent({ home: asked, options, print }: Invocation<Options>): Promise<void> {
  // An archived log takes no more entries, so the erasure is logged where recording goes on.
  const home = locateHome(asked.keeper);
  const { action, session, before, olderThan, dryRun = false } = options;
  if ([action, session, before, olderThan].filter((given) => given !== undefined).length !== 1)
    throw usage("say what to erase with exactly one of --action, --session and --before.");
  const moment = before ?? olderThan;
  const [, amount] = /^\s*([\d.]+) ?m\s*$/.exec(moment ?? "") ?? [];
  if (amount) {
    const [minutes, months] = [`${Number(amount) * 60}s`, `${Number(amount) * 30}d`];
    throw usage(
      `an erasure cannot be undone, and ${amount}m could be minutes or months. Write ${minutes} or ${months}.`,
    );
  }
  const byAge =
    moment === undefined ? undefined : [{ before: Math.floor(parseMomentMicros(moment, Date.now()) / 1000) }];
  // Starting the services empties the spool, so the log knows all that the action or the session has.
  if (!dryRun) await ensureUp(home);
  const logs = [openEvidence(home), ...otherLogs(home).map(({ evidence }) => evidence)];
  const knowing = logs.filter((log) => knows(log, options));
  const wanted =
    byAge ?? (knowing.length > 0 ? knowing : logs.slice(0, 1)).flatMap((log) => wantedOf(home, log, options));

  const outcomes: Outcome[] = [];
  for (const one of wanted)
    outcomes.push(
      dryRun ? previewErasure(home, one) : await erase(home, one, "request", (event) => logRecord(home, event)),
    );
  const parts = outcomes.reduce((total, outcome) => total + outcome.parts, 0);
  const actions = outcomes.reduce((total, outcome) => total + outcome.actions, 0);
  const touched = outcomes.flatMap((outcome) => outcome.touched);
  const sessions = wanted.flatMap((one) => ("sessionId" in one ? [one.sessionId] : []));
  if (parts === 0 && !byAge && knowing.length === 0)
    throw new LedgerError(
      "not_found",
      'the ledger knows no such id, so nothing was erased. Give the whole id, which "ledger show" prints.',
    );

  print({ dryRun, parts, actions, touched, sessions }, () => {
    if (parts === 0) return ["The vault holds none of that. Nothing was erased."];
    const lose = `${dryRun ? "would lose" : "lost"} a request that repeats the same text`;
    return [
      `${dryRun ? "Would erase" : "Erased"} ${counted(parts, "part")} of ${counted(actions + touched.length, "action")}.`,
      ...(sessions.length > 1 ? [`That takes in the sessions of the same run: ${plain(sessions.join(", "))}`] : []),
      ...(touched.length > 0 ? [`${counted(touched.length, "other action")} ${lose}:`] : []),
      ...touched.map((id) => `  ${plain(id)}`),
    ];
  });
}

function knows(evidence: Evidence, { action, session = "" }: Options): boolean {
  const { find } = evidence;
  return action === undefined
    ? !find.session(resolveSession(evidence, session)).next().done
    : find.action(action).length > 0;
}

function wantedOf(home: Home, evidence: Evidence, { action, session = "" }: Options): Wanted[] {
  const own = action === undefined ? wantedOfSession(evidence, session) : [wantedOfAction(home, evidence, action)];
  return [...own, ...wantedPreviews(home, evidence, own)];
}
