import type { Fields } from "../capabilities/capability.js";
import { type Dispatch, defaultTimeouts, dispatchOf, processVariables, type Variables } from "../credentials.js";
import type { ProviderSettings } from "../providers/settings.js";

export interface Tool {
  readonly name: string;
  readonly description?: string | undefined;
  readonly inputSchema?: Fields | undefined;
}

/** A source of tools. */
export interface ToolAdapter {
  /** A code for the log, such as `mcp`. */
  readonly type: string;
  list(): Promise<Tool[]>;
  /** Throws a ProviderError if the tool fails. */
  call(tool: string, args: Fields): Promise<unknown>;
  /** Whether it is reachable and takes the credential. It never throws, and runs no tool. */
  validate(): Promise<boolean>;
  close?(): Promise<void>;
}

export interface ToolSettings extends ProviderSettings {
  /** Where the credential is looked up. The default is the environment. */
  readonly variables?: Variables | undefined;
}

export function toolDispatch({ credential, variables = processVariables, timeoutMillis }: ToolSettings): Dispatch {
  return dispatchOf(credential, variables, timeoutMillis ?? defaultTimeouts.toolMillis);
}
