// A sandbox for one wrapped run: its files, its ways to the ledger, and its proxy.
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import type { Server } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { listIfPresent } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import { proxyAdapter, sandboxedCause } from "../../../ledger/coverage/sandboxed.js";
import { canonicalJson } from "../../../proto/canonical-json.js";
import { nowMicros } from "../../../proto/event.js";
import { newId } from "../../../proto/ids.js";
import { type Agent, Box, firstDescriptor, type Stdio } from "./box.js";
import { bridgeRelay } from "./bridge-relay.js";
import { invocationOf } from "./bubblewrap.js";
import { sandboxEnvironment } from "./environment.js";
import { type Layout, layoutOf, type Needs } from "./files/layout.js";
import { statsOf } from "./files/links.js";
import { remoteHosts } from "./files/repository.js";
import { gitMask } from "./files/stand-ins.js";
import { relayHooks } from "./hook-relay.js";
import { addressOfHost } from "./network/addresses.js";
import { ConnectionLog, type RunLog, type Traffic } from "./network/connection-log.js";
import type { Expected } from "./network/explain.js";
import { Ports } from "./network/ports.js";
import { SandboxProxy } from "./network/proxy.js";
import { takenPorts } from "./network/taken-ports.js";
import type { Route } from "./network/tunnel.js";
import { type Profile, profileDigest } from "./profile.js";
import { findBubblewrap } from "./refusals.js";
import { askRunState, type SandboxedRun } from "./run-state.js";

export interface SandboxPlan {
  readonly home: Home;
  readonly run: SandboxedRun;
  readonly profile: Profile;
  readonly needs: Needs;
  /** The installs that a client in this project runs. */
  readonly hookIds: readonly string[];
  /** The hosts that the wrapped client reaches by itself. */
  readonly clientHosts: Pick<Expected, "client" | "updates">;
  /** The ledger's addresses. Inside, the first two are on 127.0.0.1, at the same ports. */
  readonly urls: { readonly gateway: string; readonly bridge: string; readonly nats?: string | null };
}

export interface SandboxReport extends Traffic {
  /** The digest of its profile. */
  readonly profile: string;
  /** The connections that were reset and not recorded, since too many were open. */
  readonly turnedAway: number;
}

/** The part of a run's record, and of its rights, that a sandbox needs. */
export interface RunParts {
  readonly log: RunLog;
  readonly lease: string;
}

const insideProgram = fileURLToPath(new URL("inside.cjs", import.meta.url));

export class Sandbox {
  readonly layout: Layout;
  readonly #plan: SandboxPlan;
  readonly #program: string;
  /** The kernel takes a while to list them, on another thread, so that is begun first. */
  readonly #taken = takenPorts();
  /** Run from the last to the first. */
  readonly #closers: (() => unknown)[] = [];
  #network: { proxy: SandboxProxy; log: ConnectionLog } | undefined;

  /** It only plans, and throws if this machine or this folder can have no sandbox. */
  constructor(plan: SandboxPlan) {
    this.#plan = plan;
    this.layout = layoutOf(plan.profile, plan.needs);
    this.#program = findBubblewrap(process, this.layout.isWritable);
  }

  /** Makes the sandbox, puts that on record, and only then runs the command in it. */
  async start(command: readonly string[], env: NodeJS.ProcessEnv, stdio: Stdio, parts: RunParts): Promise<Agent> {
    const { home, run, hookIds, needs, profile } = this.#plan;
    const { ledgerHome, userHome } = needs.roots;
    const folder = newFolder(home);
    this.#closers.push(() => rmSync(folder, { recursive: true, force: true }));
    const standIn = join(folder, "home");
    mkdirSync(standIn);
    copyFileSync(insideProgram, join(standIn, "sandbox.cjs"));
    const setting = { folder, home: { standIn, path: ledgerHome }, cwd: process.cwd(), firstDescriptor };
    const inside = [process.execPath, join(ledgerHome, "sandbox.cjs")];
    const box = new Box(this.#program, invocationOf(this.layout, setting), inside, stdio);
    try {
      // All this is done while Node starts inside.
      const hidden = this.layout.mounts.flatMap(({ path, mode }) => (mode === "hidden" ? path : []));
      const git = gitMask(hidden, needs.repository?.top ?? needs.roots.project, ledgerHome, userHome);
      for (const [name, text] of Object.entries(git.files)) writeFileSync(join(standIn, name), text);
      const relaying = relayHooks({ home, folder: standIn, hookIds, runSessionId: run.sessionId });
      const [ports, taken] = await Promise.all([
        this.#openNetwork(box, parts),
        this.#taken,
        relaying.then((close) => this.#closers.push(close)),
        box.ready,
      ]);
      const proxyPort = await ports.open(taken);
      const { actionId, sessionId } = run;
      void parts.log.add({
        ...{ id: newId("evt"), timeMicros: nowMicros(), actionId, sessionId, adapter: proxyAdapter },
        ...{ kind: "process", phase: "note", cause: sandboxedCause, name: profileDigest(profile) },
        content: parts.log.store(run, "profile", canonicalJson(profile)),
      });
      return await box.run(command, sandboxEnvironment(env, proxyPort, git.settings));
    } catch (error) {
      await box.close();
      throw error;
    }
  }

  /** Resolves once every connection has its outcome. */
  async close(): Promise<SandboxReport> {
    for (const close of this.#closers.splice(0).reverse()) await close();
    const traffic = this.#network?.log.traffic ?? { connections: 0, denied: 0, deniedTo: [] };
    return { profile: profileDigest(this.#plan.profile), ...traffic, turnedAway: this.#network?.proxy.turnedAway ?? 0 };
  }

  async #openNetwork(box: Box, parts: RunParts): Promise<Ports> {
    const { home, run, urls, clientHosts, needs } = this.#plan;
    const [gateway, bridge] = [routeTo(urls.gateway), routeTo(urls.bridge)];
    const relay = bridgeRelay({ host: bridge.addresses[0] ?? bridge.host, port: bridge.port }, parts.lease);
    this.#closers.push(() => relay.close().closeAllConnections());
    await once(relay.listen(0, "127.0.0.1"), "listening");
    const services = new Map([
      [gateway.port, gateway],
      [bridge.port, routeTo(`http://127.0.0.1:${portOf(relay)}`)],
    ]);
    const remotes = needs.repository ? remoteHosts(needs.repository) : [];
    const log = new ConnectionLog(run, parts.log, { ...clientHosts, remotes });
    const closedPorts = [portOf(relay), ...(urls.nats?.match(/(?<=:)\d+(?=$|,)/g) ?? []).map(Number)];
    const proxy = new SandboxProxy({ runState: () => askRunState(home, run), log, services, closedPorts });
    const inside = [...services.keys()].map((port) => ({ host: "127.0.0.1", port }));
    const ports = new Ports((at) => box.listen(at), proxy, inside);
    this.#network = { proxy, log };
    this.#closers.push(
      () => proxy.close(),
      () => ports.close(),
    );
    return ports;
  }
}

function routeTo(url: string): Route {
  const { hostname: host, port } = new URL(url);
  return { host, port: Number(port), addresses: [addressOfHost(host) ?? "127.0.0.1"] };
}

function portOf(server: Server): number {
  const address = server.address();
  return typeof address === "object" && address ? address.port : 0;
}

/**
 * Makes the run's private folder, in the home where no sandbox can see it. It first removes those of killed wrappers.
 */
function newFolder(home: Home): string {
  for (const name of listIfPresent(home.run)) {
    const pid = /^sandbox-(\d+)-/.exec(name)?.[1];
    if (pid && !statsOf(`/proc/${pid}`)) rmSync(join(home.run, name), { recursive: true, force: true });
  }
  return mkdtempSync(join(home.run, `sandbox-${process.pid}-`));
}
