import { defaultPolicy } from "./default-policy.js";
import { type Policy, parsePolicy } from "./policy.js";

let parsed: Policy | undefined;

/** The default policy. Alerts, sandboxes and file observation use it when no policy is sealed. */
export function builtInPolicy(): Policy {
  parsed ??= parsePolicy(defaultPolicy, "the default policy");
  return parsed;
}
