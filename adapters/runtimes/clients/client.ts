// Coding agents take their model's address from settings files too, so variables alone do not route them.
import type { Config } from "../../../infra/config.js";
import type { UpstreamChoice } from "../../../ingest/edge/gateway/vendor.js";
import type { Launch } from "../child/child.js";

export interface Situation {
  readonly shell: NodeJS.ProcessEnv;
  readonly command: Launch["command"];
  readonly folder: string;
  readonly config: Pick<Config, "gateway">;
}

/** What routing one client takes, beyond the usual variables. */
export interface ClientSetup {
  /** Why its calls cannot be routed, as a clause. Its variables are then left alone. */
  readonly unroutable?: string | undefined;
  /** What the user should know before the run. */
  readonly notice?: string | undefined;
  /** The variables as the client will see them, with those of its settings. */
  readonly env?: NodeJS.ProcessEnv;
  /** For a client that is routed by its arguments. It gets none of the usual variables, and keeps its own key. */
  readonly byArguments?: {
    readonly upstream: UpstreamChoice;
    command(address: string): Launch["command"];
    /** Every user of the machine can read a command's arguments, so the lease goes in variables. */
    variables(lease: string): Record<string, string>;
  };
}

/** Each value that a command gives an option, as `--name value` or `--name=value`. */
export function optionValues(command: readonly string[], ...names: string[]): string[] {
  return command.flatMap((word, place) => {
    const joined = names.find((name) => word.startsWith(`${name}=`));
    return joined ? word.slice(joined.length + 1) : names.includes(word) ? (command[place + 1] ?? []) : [];
  });
}
