// What a step's files mean, beyond the words that name them.
import { isKnown } from "../shell/step.js";
import { builtInPolicy } from "./built-in-policy.js";
import { isUpload } from "./outgoing.js";
import type { Target } from "./places.js";
import type { Sign } from "./policy-rules.js";
import type { Scene } from "./scene.js";

const tests: Readonly<Record<Sign, (scene: Scene) => boolean>> = {
  reads_secret: (scene) => showsEnvironment(scene) || (secretsShown(scene).length > 0 && !onlyLoads(scene)),
  uploads: isUpload,
  outside_project: ({ targets, places }) => targets.some((one) => isKnown(one.path) && !places.isInProject(one)),
};

export function hasSign(sign: Sign, scene: Scene): boolean {
  return tests[sign](scene);
}

/** A policy may let agents read `.env`, and that file still holds secrets. So the default's patterns always count. */
export function secretsShown({ policy, shown, places }: Scene): Target[] {
  const [usual, own] = [builtInPolicy().paths.secret, policy.paths.secret];
  const isUsual = own.length === usual.length && own.every((pattern, place) => pattern === usual[place]);
  const lists = isUsual ? [own] : [own, usual];
  return shown.filter((target) => lists.some((patterns) => places.touches(patterns, target)));
}

/** `source .env` and `export $(cat .env)` put secrets in variables, and show them to nobody. */
function onlyLoads({ step, call }: Scene): boolean {
  return (
    step.name === "source" ||
    step.name === "." ||
    /\b(export|env|eval) +"?\$\((cat|grep|xargs)\b/.test(call.shell ?? "")
  );
}

function showsEnvironment({ step }: Scene): boolean {
  return step.actionClass === "security" && /^(env|printenv|export|declare|set)$/.test(step.name);
}
