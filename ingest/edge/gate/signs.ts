// The tests behind a rule's `signs`: whether a step reads a secret, uploads, or reaches outside the project.
import { isKnown } from "../shell/step.js";
import { builtInPolicy } from "./built-in-policy.js";
import { isUpload } from "./outgoing.js";
import type { Target } from "./places.js";
import type { Sign } from "./policy-rules.js";
import type { StepContext } from "./step-context.js";

const tests: Readonly<Record<Sign, (context: StepContext) => boolean>> = {
  reads_secret: (context) => showsEnvironment(context) || (secretsShown(context).length > 0 && !onlyLoads(context)),
  uploads: isUpload,
  outside_project: ({ targets, places }) => targets.some((one) => isKnown(one.path) && !places.isInProject(one)),
};

export function hasSign(sign: Sign, context: StepContext): boolean {
  return tests[sign](context);
}

/**
 * The secret files that a step shows. A policy may allow reading `.env`, but it still holds secrets, so the default
 * policy's patterns always count too.
 */
export function secretsShown({ policy, shown, places }: StepContext): Target[] {
  return shown.filter((target) =>
    secretLists(policy.paths.secret).some((patterns) => places.touches(patterns, target)),
  );
}

const knownLists = new WeakMap<readonly string[], readonly (readonly string[])[]>();

/** A policy's own secret patterns, and the default's too if they differ. */
function secretLists(own: readonly string[]): readonly (readonly string[])[] {
  const known = knownLists.get(own);
  if (known) return known;
  const usual = builtInPolicy().paths.secret;
  const isUsual = own.length === usual.length && own.every((pattern, place) => pattern === usual[place]);
  const lists = isUsual ? [own] : [own, usual];
  knownLists.set(own, lists);
  return lists;
}

/** `source .env` and `export $(cat .env)` put secrets in variables, and show them to nobody. */
function onlyLoads({ step, call }: StepContext): boolean {
  return (
    step.name === "source" ||
    step.name === "." ||
    /\b(export|env|eval) +"?\$\((cat|grep|xargs)\b/.test(call.shell ?? "")
  );
}

function showsEnvironment({ step }: StepContext): boolean {
  return step.actionClass === "security" && /^(env|printenv|export|declare|set)$/.test(step.name);
}
