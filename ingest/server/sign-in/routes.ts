// Signing in and out, and what an admin does to people. The bridge and the team's listener both serve these.
import type { FastifyPluginAsync, FastifyRequest } from "fastify";
import * as z from "zod/mini";
import { bodyOf } from "../../../infra/http.js";
import { keySignInShape, type Who } from "../../../ledger/sign-in/protocol.js";
import { readProviderSettings } from "../../../ledger/sign-in/provider-settings.js";
import { type Lease, revokeLease, type SignIn } from "../../../ledger/state/leases.js";
import { roles } from "../../../ledger/state/machines.js";
import { inviter, listPeople, revocationEvents } from "../../../ledger/team/administration.js";
import { nameIn } from "../../../ledger/team/names.js";
import { emailOf } from "../../../ledger/team/persons.js";
import { readTeamSettings } from "../../../ledger/team/server-files.js";
import { LedgerError } from "../../../proto/errors.js";
import { parsedJson } from "../../../proto/json.js";
import { leaseOf } from "../../bridge.js";
import { parsed } from "../team/routes.js";
import { signInWithKey } from "./keys.js";
import type { SignIns } from "./sign-ins.js";
import type { Terminals } from "./terminals.js";

export interface SignInRoutes {
  readonly signIns: SignIns;
  readonly terminals: Terminals;
  /** Logs that a lease has read these people's names. */
  noteNames(lease: Lease, people: readonly string[]): Promise<void>;
}

const invitingShape = z.object({
  email: z.string(),
  role: z.enum(roles),
  ci: z.boolean(),
  millis: z.int().check(z.gte(1), z.lte(100 * 365 * 86_400_000)),
});

export const signInRoutes: FastifyPluginAsync<SignInRoutes> = async (app, { signIns, terminals, noteNames }) => {
  const { server, access, members } = signIns.team;
  const { home, intake } = server;
  const bodyLimit = 4096;
  const jsonOf = (request: FastifyRequest): unknown => parsedJson(bodyOf(request));

  app.get("/sign-in/methods", { config: { scope: "none" } }, () => ({
    oidc: readProviderSettings(home) && `${readTeamSettings(home)?.url}/sign-in/start`,
  }));

  app.post("/sign-in/key", { config: { scope: "none" }, bodyLimit }, async (request) => {
    await signInWithKey(signIns, parsed(jsonOf(request), keySignInShape));
    return {};
  });

  app.post("/sign-in/terminal", { bodyLimit }, async (request) => {
    signInOf(request);
    await terminals.confirm(leaseOf(request), parsed(jsonOf(request), z.object({ code: z.string() })).code);
    return {};
  });

  app.get("/sign-in/who", async (request): Promise<Who> => {
    const [{ scopes, expiresAt }, { person, roles, via }] = [leaseOf(request), signInOf(request)];
    const name = nameIn(await signIns.vault(), (await members.current()).people.get(person))?.name;
    return {
      personId: person,
      person: name,
      roles,
      scopes: [...scopes],
      via,
      expiresAt: new Date(expiresAt).toISOString(),
    };
  });

  app.post("/sign-out", { bodyLimit }, async (request) => {
    await intake.record(revokeLease(leaseOf(request).id, Date.now()), { person: signInOf(request).person });
    return {};
  });

  const listing = { scope: "details:read", summary: "The team's people, with their roles." } as const;
  app.get("/api/v1/people", { config: listing }, async (request) => {
    const people = listPeople(await members.current(), await access.leases.current(), await signIns.vault());
    await noteNames(
      leaseOf(request),
      people.map(({ personId }) => personId),
    );
    return { people };
  });

  const inviting = { scope: "team:admin", summary: "Makes an invitation, as `ledger invite` does." } as const;
  app.post("/api/v1/invitations", { config: inviting, bodyLimit }, async (request) => {
    const { email: given, ...terms } = parsed(jsonOf(request), invitingShape);
    const email = emailOf(given);
    if (!email) throw new LedgerError("usage", "that is not an email address. Write it like name@example.com.");
    const invite = inviter(home, { ...terms, by: signInOf(request).person });
    const { event, invited } = invite(await signIns.personOf(email));
    await intake.record(event, { person: invited.personId });
    return invited;
  });

  const revoking = { scope: "team:admin", summary: "Ends a person's role keys and sign-ins." } as const;
  app.post<{ Params: { id: string } }>(
    "/api/v1/people/:id/revocations",
    { config: revoking, bodyLimit },
    async (request) => {
      const person = request.params.id;
      if (!(await members.current()).people.has(person))
        throw new LedgerError("not_found", 'the team has no such person. "ledger roles" lists who has a role.');
      for (const event of revocationEvents(await access.leases.current(), person, signInOf(request).person))
        await intake.record(event, { person });
      return {};
    },
  );
};

function signInOf(request: FastifyRequest): SignIn {
  const { signIn } = leaseOf(request);
  if (signIn) return signIn;
  throw new LedgerError("lease_forbidden", 'this lease is nobody\'s sign-in. Run "ledger login".');
}
