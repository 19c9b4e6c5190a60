// The team's TLS listener. It serves joining, the members' routes, and the routes for people who have signed in.
import { once } from "node:events";
import { createServer } from "node:https";
import type { FastifyInstance, FastifyPluginAsync, FastifyRequest } from "fastify";
import { bodyOf, createHttpServer } from "../../../infra/http.js";
import { warnOnce } from "../../../infra/report.js";
import { repeat } from "../../../infra/wait.js";
import { leaseOfToken } from "../../../ledger/state/leases.js";
import { readCertificate, readTeamSettings } from "../../../ledger/team/server-files.js";
import { LedgerError, messageOf } from "../../../proto/errors.js";
import { parsedJson } from "../../../proto/json.js";
import { bearerToken } from "../../access.js";
import { Allowance, holdBody } from "../../allowance.js";
import { admitLeases } from "../../bridge.js";
import { joinRequestShape, signInHeader, teamRoute } from "../../team-protocol.js";
import { enrol, invitationFor } from "./enrolment.js";
import { type Member, machineMember, withSignIn } from "./members.js";
import { type MemberRoutes, parsed } from "./routes.js";
import type { TeamService } from "./service.js";

/** An operator's certificate is renewed in its files, so they are read again this often. */
const renewalMillis = 3_600_000;

export class TeamListener {
  readonly #team: TeamService;
  readonly #plugins: readonly FastifyPluginAsync<MemberRoutes>[];
  readonly #addPersonalRoutes: (app: FastifyInstance) => void;
  /** Why it is closed though the home has a team. */
  problem: string | undefined;
  #close = async (): Promise<unknown> => undefined;

  constructor(
    team: TeamService,
    plugins: readonly FastifyPluginAsync<MemberRoutes>[],
    addPersonalRoutes: (app: FastifyInstance) => void,
  ) {
    this.#addPersonalRoutes = addPersonalRoutes;
    this.#team = team;
    this.#plugins = plugins;
  }

  /** Opens the listener as the home's team/ says, in place of any that is open. A home with no team opens none. */
  async open(): Promise<void> {
    this.problem = undefined;
    await this.#open().catch((error: unknown) => {
      this.problem = messageOf(error);
      throw error;
    });
  }

  async #open(): Promise<void> {
    const { home } = this.#team.server;
    await this.close();
    const settings = readTeamSettings(home);
    if (!settings) return;
    const tls = createServer({
      ...readCertificate(home, settings),
      keepAliveTimeout: 72_000,
      handshakeTimeout: 15_000,
    });
    const listener = createHttpServer((handler) => tls.on("request", handler));
    this.#addRoutes(listener);
    await listener.ready();
    await once(tls.listen({ host: settings.listen, port: settings.port, backlog: 4096 }), "listening").catch(
      (cause: unknown) => {
        const problem = `the team's port ${settings.port} on ${settings.listen} cannot be opened (${messageOf(cause)})`;
        throw new LedgerError("port_busy", `${problem}. Free it, or run "ledger team init" with another.`, { cause });
      },
    );
    const stops = [
      this.#team.presence.watch(),
      repeat(
        renewalMillis,
        () => tls.setSecureContext(readCertificate(home, settings)),
        warnOnce("the certificate was not read again"),
      ),
    ];
    this.#close = async () => {
      tls.close().closeAllConnections();
      await Promise.all(stops.map((stop) => stop()));
    };
  }

  async close(): Promise<void> {
    await this.#close();
    this.#close = async () => undefined;
  }

  #addRoutes(listener: FastifyInstance): void {
    const team = this.#team;
    const members = new WeakMap<FastifyRequest, Member>();
    const bodies = new Allowance(384 * 1024 * 1024);
    const tokenOf = (request: FastifyRequest): string | undefined => bearerToken(request.headers.authorization);
    listener.get("/healthz", () => ({ ok: true }));

    listener.post(`${teamRoute}/join`, { bodyLimit: 4096 }, async (request) => {
      const known = await team.members.current();
      const invitation = invitationFor(known, tokenOf(request));
      return enrol(team.server, known, invitation, parsed(parsedJson(bodyOf(request)), joinRequestShape));
    });

    listener.register(async (routes) => {
      // A link or an agent's lease is for the bridge, and must not open the ledger to the network.
      admitLeases(routes, team.access, { signedInOnly: true });
      this.#addPersonalRoutes(routes);
    });

    listener.register(async (routes) => {
      // The credential is checked before the body is read.
      routes.addHook("onRequest", async (request, reply) => {
        const member = machineMember(await team.members.current(), tokenOf(request), Date.now());
        const token = request.headers[signInHeader];
        const signIn = token ? leaseOfToken(await team.access.leases.current(), String(token)) : undefined;
        members.set(request, withSignIn(member, signIn, Date.now()));
        holdBody(bodies, request, reply);
      });
      const memberOf = (request: FastifyRequest): Member => members.get(request) ?? unauthenticated();
      for (const plugin of this.#plugins) routes.register(plugin, { team, memberOf, prefix: teamRoute });
    });
  }
}

function unauthenticated(): never {
  throw new LedgerError("internal", "this route asks for no credential.");
}
