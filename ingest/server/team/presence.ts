// Tracks when each machine was last in contact. Each change is logged: a new status, a silence, a renewed credential.
import { hash } from "node:crypto";
import { internal } from "../../../infra/broker/streams.js";
import { warnOnce } from "../../../infra/report.js";
import { repeat } from "../../../infra/wait.js";
import type { Live } from "../../../ledger/state/ledger-state.js";
import {
  credentialMillis,
  type Machine,
  type Team,
  type TeamRecord,
  teamEvent,
} from "../../../ledger/state/machines.js";
import type { Heard } from "../../../ledger/team/fleet.js";
import { canonicalJson } from "../../../proto/canonical-json.js";
import type { FeedRequest } from "../../team-protocol.js";
import type { Server } from "../context.js";

export class Presence {
  readonly heard = new Map<string, Heard>();
  readonly #server: Server;
  readonly #team: Live<Team>;
  /**
   * Since when this node has been listening. A machine is not called silent for a time when the server itself was down.
   */
  #listeningSince = Date.now();

  constructor(server: Server, team: Live<Team>) {
    this.#server = server;
    this.#team = team;
    server.connection.subscribe(internal.presence, {
      callback: (_, message) => void this.heard.set(...message.json<[string, Heard]>()),
    });
  }

  /** Takes a machine's own report, and logs what is new in it. */
  async report(machine: Machine, { status, unsent, leaving }: FeedRequest): Promise<void> {
    const { id, ci, expiresAt, silence } = machine;
    const now = Date.now();
    const wasFlushed = this.heard.get(id)?.flushed === true && unsent === 0;
    this.#hear(id, { at: now, unsent, flushed: leaving === "flushed" || wasFlushed });
    const lifetime = credentialMillis(ci);
    if (expiresAt - now < lifetime - Math.min(lifetime / 4, 86_400_000))
      await this.#log(machine, { change: "renewed", id, expiresAt: now + lifetime }, `renewed:${id}:${expiresAt}`);
    if (silence || canonicalJson(status) !== canonicalJson(machine.status ?? null))
      await this.#log(machine, { change: "reported", id, status });
    if (leaving === "stopping" && !(ci && unsent === 0))
      await this.#log(machine, { change: "silent", id, stopped: true, lastSeenAt: now, unsent });
    else if (leaving === "stopping") this.#hear(id, { at: now, unsent, flushed: true });
  }

  /** Notes that a machine sent a frame. A CI job that sends more after `ledger flush` no longer counts as finished. */
  delivered(id: string): void {
    const { unsent = 0, flushed = false } = this.heard.get(id) ?? {};
    const heard = { at: Date.now(), unsent: 0, flushed: false };
    if (flushed || unsent > 0) this.#hear(id, heard);
    else this.heard.set(id, heard);
  }

  /** Logs each machine that goes silent. It returns a function that stops the checks. */
  watch(): () => Promise<void> {
    const silentMillis = this.#server.config.team.silentSeconds * 1000;
    const everyMillis = Math.min(5000, silentMillis / 4);
    let lookedAt = Date.now();
    const look = async (): Promise<void> => {
      // The machines could not be heard while this process was paused, or while the writer was away.
      await this.#server.records.refresh();
      if (Date.now() - lookedAt > 3 * everyMillis + 1000) this.#listeningSince = Date.now();
      lookedAt = Date.now();
      const quiet = [...(await this.#team.current()).machines.values()].flatMap((machine) => {
        const { id, newest, silence, revoked, ci, expiresAt } = machine;
        const { at = newest.recordedAtMicros / 1000, unsent = 0, flushed = false } = this.heard.get(id) ?? {};
        const isExpected = !silence && !revoked && expiresAt > lookedAt && !(ci && flushed);
        if (!isExpected || lookedAt - Math.max(at, this.#listeningSince) < silentMillis) return [];
        const record = { change: "silent", id, stopped: false, lastSeenAt: Math.floor(at), unsent } as const;
        return [this.#log(machine, record, `silent:${id}:${newest.index}`)];
      });
      await Promise.all(quiet);
    };
    return repeat(everyMillis, look, warnOnce("silent machines could not be logged"));
  }

  #hear(id: string, heard: Heard): void {
    this.heard.set(id, heard);
    this.#server.connection.publish(internal.presence, JSON.stringify([id, heard]));
  }

  /** With an id, the same record from another node is a repeat. */
  #log({ id: machine, person }: Machine, record: TeamRecord, id?: string): Promise<number> {
    const source = id === undefined ? undefined : Buffer.concat([Buffer.of(1), hash("sha256", id, "buffer")]);
    return this.#server.intake.record(teamEvent(record, id), { machine, person }, source);
  }
}
