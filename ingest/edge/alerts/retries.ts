// Notices a denied action that is tried again in another way: the same end, with other words or another tool.
import type { Finding } from "../gate/findings.js";
import type { Target } from "../gate/places.js";
import type { Scene } from "../gate/scene.js";
import { secretsShown } from "../gate/signs.js";
import { isKnown } from "../shell/step.js";
import type { Mark, NewMark, Past } from "./memory.js";

const withinMillis = 30 * 60_000;
const maxEnds = 16;

export function denialMarks(judged: ReadonlyMap<Scene, Finding>, past: Past): NewMark[] {
  const refused = [...judged].filter(([, { ruling }]) => ruling !== "allow");
  return refused
    .flatMap(([scene, { reason }]) => deniedEnds(scene, reason).map((end) => ({ end, scene })))
    .slice(0, maxEnds)
    .map(({ end, scene }) => ({ family: "denied", key: past.trace(end), notes: [wayOf(scene, past)], ifDenied: true }));
}

export function denialsRetriedBy(scene: Scene, past: Past): Mark[] {
  if (!past.has("denied")) return [];
  const ends = [...scene.shown.map(reading), ...changes(scene), ...hosts(scene), command(scene)];
  const marks = ends.flatMap((end) => past.find("denied", past.trace(end)));
  return marks.filter(({ at, notes }) => past.now - at <= withinMillis && notes?.[0] !== wayOf(scene, past));
}

/** What the policy objected to, and nothing that the step merely used along the way. */
function deniedEnds(scene: Scene, reason: string): string[] {
  if (reason === "secret_path") return secretsShown(scene).map(reading);
  if (reason === "host_not_allowed" || reason === "class:data_export") return hosts(scene);
  const isAboutPaths = /^(protected_path|path_not_allowed)$/.test(reason);
  if (!isAboutPaths && !/^(rule:|class:(write_high|deploy|financial)|program_not_allowed)/.test(reason)) return [];
  const changed = changes(scene);
  return changed.length > 0 || isAboutPaths || scene.step.words.length === 0 ? changed : [command(scene)];
}

const reading = ({ real }: Target): string => `read ${real.join("/")}`;

/** A denied `rm -r` is told to delete files by name, and `rmdir` of the emptied folder is then no way around it. */
function changes({ targets, step }: Scene): string[] {
  const changed = targets.filter(({ mode, path }) => mode !== "read" && isKnown(path) && step.name !== "rmdir");
  return changed.map(({ real }) => `change ${real.join("/").replace(/\/\*.*/s, "")}`);
}

const hosts = ({ step }: Scene): string[] => step.hosts.filter(isKnown).map((host) => `host ${host}`);

/** `npm publish` and `yarn publish` have the same end. */
function command({ step, actionClass, pushed }: Scene): string {
  const name = step.form ?? (step.name === "other" ? step.words[0] : step.name.split(" ").at(-1));
  return `command ${name} ${actionClass} ${pushed().join(" ")}`;
}

function wayOf({ call }: Scene, past: Past): string {
  return past.trace(`${call.name} ${call.shell?.trim() ?? ""}`);
}
