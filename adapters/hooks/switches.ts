// Checks that the clients' `offSwitches` share.
import type { Layer } from "./provider.js";

/** How the clients read a switch in a variable. */
export const isOn = (value: unknown): boolean => /^(1|true|yes|on)$/i.test(String(value).trim());

export function variablesOn(env: NodeJS.ProcessEnv, ...names: readonly string[]): string[] {
  return names.filter((name) => isOn(env[name])).map((name) => `${name} is set in this environment`);
}

/** `layers` are the strongest first, and the first that has the key decides. */
export function settingOn(key: string, layers: readonly Layer[]): string[] {
  const deciding = layers.find(({ values }) => values[key] !== undefined);
  return deciding?.values[key] === true ? [`${key} is set in ${deciding.path}`] : [];
}
