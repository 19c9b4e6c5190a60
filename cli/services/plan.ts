import type { Config, Ports } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";

/** In the order that they start. They stop in the order ingest, ledger, projectors. */
export const serviceNames = ["ledger", "ingest", "projectors"] as const;
export type ServiceName = (typeof serviceNames)[number];

/** What `up` decides once, and hands to each process that it starts. It holds no secret. */
export interface Plan {
  readonly home: string;
  readonly ports: Ports;
  readonly natsUrl: string;
}

export interface ServiceContext {
  readonly home: Home;
  readonly config: Config;
  readonly plan: Plan;
  /** Ends the process at once, for a fault that it must not carry on from. */
  halt(error: unknown): never;
}

/** Starts a service, and resolves once it is ready, with the function that stops it. */
export type StartService = (context: ServiceContext) => Promise<() => Promise<void>>;

export interface Status {
  readonly running: boolean;
  /** Every service has started, and the spool has drained. */
  readonly ready: boolean;
  readonly urls: { readonly bridge: string | null; readonly gateway: string | null; readonly nats: string | null };
  readonly pids: readonly number[];
  readonly processes: readonly { name: string; pid: number | null; problem?: string | undefined }[];
}
