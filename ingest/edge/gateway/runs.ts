import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listIfPresent } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import { waitFor } from "../../../infra/wait.js";
import { LedgerError } from "../../../proto/errors.js";
import type { Binding } from "./binding.js";
import { resolveUpstream, type Upstream } from "./upstreams.js";
import type { UpstreamChoice, Vendor, VendorName } from "./vendor.js";

/** The wrapped run that a lease belongs to, or the service's defaults for a lease that belongs to none. */
export interface Run extends Partial<Omit<Binding, "upstreams">> {
  upstreamOf(vendor: Vendor): Upstream;
  /** Every vendor key that could turn up in its content. */
  readonly keys: readonly string[];
  /** The sessions that its clients have named so far. */
  readonly clientSessions: Set<string>;
}

const rebindPatienceMillis = 3000;

/**
 * The wrapped runs, by lease. Each has an empty file in run/bound/, which survives a restart. After one, that lease's
 * calls wait for the wrapper to bind it again, instead of going to the service's own upstream.
 */
export class Runs {
  readonly #folder: string;
  readonly #configured: ReadonlyMap<Vendor, UpstreamChoice>;
  readonly #unbound: Run;
  readonly #onBind: () => void;
  readonly #runs = new Map<string, Run | "awaited" | "released">();

  constructor(home: Home, configured: ReadonlyMap<Vendor, UpstreamChoice>, onBind: () => void) {
    this.#onBind = onBind;
    this.#folder = join(home.run, "bound");
    this.#configured = configured;
    this.#unbound = this.#runOf({ upstreams: {} });
    for (const leaseId of listIfPresent(this.#folder)) this.#runs.set(leaseId, "awaited");
  }

  /** Returns the vendors for which the run has a key. */
  bind(binding: Binding): VendorName[] {
    const earlier = this.#runs.get(binding.leaseId);
    const run = this.#runOf(binding);
    const keyed = [...this.#configured.keys()].filter(
      (vendor) => binding.upstreams[vendor.name] && run.upstreamOf(vendor).key,
    );
    if (earlier === undefined) {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeFileSync(join(this.#folder, binding.leaseId), "");
    }
    const { clientSessions } = typeof earlier === "object" ? earlier : run;
    this.#runs.set(binding.leaseId, { ...run, clientSessions });
    this.#onBind();
    return keyed.map(({ name }) => name);
  }

  release(leaseId: string): void {
    if (this.#runs.has(leaseId)) this.#runs.set(leaseId, "released");
  }

  async of(leaseId: string): Promise<Run> {
    if (this.#runs.get(leaseId) === "awaited")
      await waitFor(() => this.#runs.get(leaseId) !== "awaited", rebindPatienceMillis);
    const run = this.#runs.get(leaseId) ?? this.#unbound;
    if (typeof run === "object") return run;
    throw new LedgerError(
      "ledger_unavailable",
      "the wrapper of this run has gone, and its keys with it. Run it again.",
    );
  }

  /** Forgets the keys of leases that have ended, and the leases themselves once they cannot be renewed. Says whether it still holds any keys. */
  async sweep(stateOf: (leaseId: string) => Promise<"active" | "lapsed" | "over">): Promise<boolean> {
    for (const leaseId of this.#runs.keys()) {
      const state = await stateOf(leaseId);
      if (state === "lapsed") this.#runs.set(leaseId, "awaited");
      if (state !== "over") continue;
      this.#runs.delete(leaseId);
      rmSync(join(this.#folder, leaseId), { force: true });
    }
    return [...this.#runs.values()].some((run) => typeof run === "object");
  }

  #runOf({ upstreams, ...rest }: Partial<Binding> & Pick<Binding, "upstreams">): Run {
    const resolved = new Map<Vendor, Upstream>();
    const named = this.#runs.get(rest.outerLeaseId ?? "");
    const outer = typeof named === "object" ? named : undefined;
    const choices = [...this.#configured.values(), ...Object.values(upstreams)];
    return {
      ...rest,
      keys: [...new Set([...choices.flatMap(secretsOf), ...(outer?.keys ?? [])])],
      clientSessions: new Set(),
      upstreamOf: (vendor) => {
        const usual = outer?.upstreamOf(vendor) ?? this.#configured.get(vendor) ?? {};
        const upstream = resolved.get(vendor) ?? resolveUpstream(vendor, usual, upstreams[vendor.name]);
        resolved.set(vendor, upstream);
        return upstream;
      },
    };
  }
}

function secretsOf({ key, signingKey }: UpstreamChoice = {}): string[] {
  return [key, signingKey?.secretAccessKey, signingKey?.sessionToken].flatMap((secret) => secret || []);
}
