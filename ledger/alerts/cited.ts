// The steps that an alert cites.
import type { Entry } from "../../proto/entry.js";
import { actionStep, type OpenPart, type StoryStep } from "../details/steps.js";
import { actionsOf } from "../lifecycle/action.js";
import type { Alert } from "./alert.js";

/** In the order that they happened. A note may name any id, so only the actions of its own machine count. */
export function citedSteps(
  find: { action(id: string): readonly Entry[] },
  { actionIds, machineId }: Pick<Alert, "actionIds" | "machineId">,
  open: OpenPart,
): StoryStep[] {
  return actionIds
    .flatMap((id) => {
      const entries = find.action(id).filter(({ machine = null }) => machine === machineId);
      const notesOf = (agent: string): Entry[] =>
        entries.filter((one) => one.agent === agent && one.event.phase === "note");
      return actionsOf(entries).map((action) => actionStep(action, notesOf(action.agent), open));
    })
    .sort((left, right) => left.time.localeCompare(right.time));
}
