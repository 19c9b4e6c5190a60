import { defaultPolicy } from "./default-policy.js";
import { type Policy, parsePolicy } from "./policy.js";

let parsed: Policy | undefined;

/** The default policy, which alerts, sandboxes and observed files go by where none is sealed. */
export function builtInPolicy(): Policy {
  parsed ??= parsePolicy(defaultPolicy, "the default policy");
  return parsed;
}
