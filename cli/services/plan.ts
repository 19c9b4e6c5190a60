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

/** How a home with no log stands with its server. */
export interface ServerContact {
  readonly connected: boolean;
  readonly problem?: { readonly code: string; readonly message: string } | undefined;
  /** When the server last confirmed the policy and the other records that this home holds. */
  readonly confirmedAt: string | null;
}

export interface Status {
  readonly server?: ServerContact | undefined;
  readonly running: boolean;
  /** Every service has started, and the spool has drained. */
  readonly ready: boolean;
  readonly urls: { readonly bridge: string | null; readonly gateway: string | null; readonly nats: string | null };
  readonly pids: readonly number[];
  readonly processes: readonly { name: string; pid: number | null; problem?: string | undefined }[];
}

export interface UpOptions {
  readonly only: readonly ServiceName[];
  readonly newLog: boolean;
  readonly ports: Partial<Ports>;
}

/** What `up` runs: a ledger's processes, or the edge of a home that has no log. */
export interface Services {
  readonly urls: Status["urls"];
  start(config: Config, options: UpOptions, say: (message: string) => void): Promise<void>;
  status(): Pick<Status, "processes" | "server">;
  /** It is called even if `start` failed. */
  stop(): Promise<void>;
  kill?(): Promise<void>;
  reloadBroker?(): void;
  rebuild?(): Promise<void>;
}
