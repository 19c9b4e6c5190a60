// `ledger show` of an alert: what it says, and the steps that it cites.
import type { Alert } from "../../ledger/alerts/alert.js";
import { citedSteps } from "../../ledger/alerts/cited.js";
import type { StoryStep } from "../../ledger/details/steps.js";
import type { Entry } from "../../proto/entry.js";
import type { Invocation } from "../invocation.js";
import { shortId } from "../output/figures.js";
import { riskSign, riskStyles } from "../output/marks.js";
import { stepLines, type Whose } from "../output/story.js";
import { paint, plain } from "../output/terminal.js";
import type { ShowSource } from "./show-source.js";

/** A folded alert can cite hundreds of actions, and its session has them all. */
const stepsShown = 64;

export async function showAlert(
  alert: Alert,
  whose: Whose,
  source: ShowSource,
  print: Invocation<unknown>["print"],
): Promise<void> {
  const actionIds = alert.actionIds.slice(0, stepsShown);
  const byId = new Map<string, readonly Entry[]>();
  for (const id of actionIds) byId.set(id, await source.action(id));
  const open = await source.parts([...byId.values()].flat());
  const steps = citedSteps({ action: (id) => byId.get(id) ?? [] }, { ...alert, actionIds }, open);
  print({ ...alert, ...whose, steps }, () => alertLines(alert, whose, steps));
}

function alertLines(alert: Alert, { person, machine }: Whose, steps: readonly StoryStep[]): string[] {
  const { id, rule, severity, explanation, agent, sessionId, count, raisedAt, lastRaisedAt, state } = alert;
  const facts = {
    Alert: id,
    Agent: agent,
    Person: person,
    Machine: machine,
    Session: sessionId,
    Raised: count > 1 ? `${count} times, from ${raisedAt} to ${lastRaisedAt}` : raisedAt,
    State: state,
  };
  const more = alert.actionIds.length - stepsShown;
  return [
    `${paint(riskStyles[severity], riskSign)} ${paint("bold", plain(`${rule} (${severity})`))}`,
    plain(explanation),
    ...(more <= 0 && steps.at(-1)?.state === "denied"
      ? ["The attempt was blocked: its last step was denied, and did not run."]
      : []),
    ...Object.entries(facts).flatMap(([label, text]) => (text ? `  ${label.padEnd(8)} ${plain(text)}` : [])),
    ...(steps.length > 0
      ? ["", paint("bold", "Steps"), ...steps.flatMap((step) => stepLines(step, 0, new Set(alert.actionIds)))]
      : []),
    ...(more > 0 ? [`and ${more} more`] : []),
    ...(sessionId ? ["", plain(`"ledger show ${shortId(sessionId)}" tells the whole session.`)] : []),
  ];
}
