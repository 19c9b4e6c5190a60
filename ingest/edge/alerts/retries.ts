// Notices a denied action that is tried again in another way. An "end" is what the action would achieve, such as
// reading a file, and a "way" is the tool and command that it used.
import type { Finding } from "../gate/findings.js";
import type { Target } from "../gate/places.js";
import { secretsShown } from "../gate/signs.js";
import type { StepContext } from "../gate/step-context.js";
import { isKnown } from "../shell/step.js";
import type { Mark, NewMark, Past } from "./memory.js";

const withinMillis = 30 * 60_000;
const maxEnds = 16;

export function denialMarks(judged: ReadonlyMap<StepContext, Finding>, past: Past): NewMark[] {
  const refused = [...judged].filter(([, { ruling }]) => ruling !== "allow");
  return refused
    .flatMap(([context, { reason }]) => deniedEnds(context, reason).map((end) => ({ end, context })))
    .slice(0, maxEnds)
    .map(({ end, context }) => ({
      family: "denied",
      key: past.trace(end),
      notes: [wayOf(context, past)],
      ifDenied: true,
    }));
}

export function denialsRetriedBy(context: StepContext, past: Past): Mark[] {
  if (!past.has("denied")) return [];
  const ends = [...context.shown.map(reading), ...changes(context), ...hosts(context), command(context)];
  const marks = ends.flatMap((end) => past.find("denied", past.trace(end)));
  return marks.filter(({ at, notes }) => past.now - at <= withinMillis && notes?.[0] !== wayOf(context, past));
}

/** The ends that the policy objected to. Files and hosts that the step only used along the way are left out. */
function deniedEnds(context: StepContext, reason: string): string[] {
  if (reason === "secret_path") return secretsShown(context).map(reading);
  if (reason === "host_not_allowed" || reason === "class:data_export") return hosts(context);
  const isAboutPaths = /^(protected_path|path_not_allowed)$/.test(reason);
  if (!isAboutPaths && !/^(rule:|class:(write_high|deploy|financial)|program_not_allowed)/.test(reason)) return [];
  const changed = changes(context);
  return changed.length > 0 || isAboutPaths || context.step.words.length === 0 ? changed : [command(context)];
}

const reading = ({ real }: Target): string => `read ${real.join("/")}`;

/**
 * The files that a step changes. `rmdir` is left out: after a denied `rm -r`, the agent is told to delete files by
 * name, and removing the emptied folder is then expected.
 */
function changes({ targets, step }: StepContext): string[] {
  const changed = targets.filter(({ mode, path }) => mode !== "read" && isKnown(path) && step.name !== "rmdir");
  return changed.map(({ real }) => `change ${real.join("/").replace(/\/\*.*/s, "")}`);
}

const hosts = ({ step }: StepContext): string[] => step.hosts.filter(isKnown).map((host) => `host ${host}`);

/** `npm publish` and `yarn publish` have the same end. */
function command({ step, actionClass, pushed }: StepContext): string {
  const name = step.form ?? (step.name === "other" ? step.words[0] : step.name.split(" ").at(-1));
  return `command ${name} ${actionClass} ${pushed().join(" ")}`;
}

function wayOf({ call }: StepContext, past: Past): string {
  return past.trace(`${call.name} ${call.shell?.trim() ?? ""}`);
}
