import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { Home } from "../../infra/home.js";
import { openEvidence, readRecords } from "../../ledger/evidence.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import {
  issueLease,
  type Lease,
  type Leases,
  leaseFold,
  leaseState,
  revokeLease,
  type Scope,
  scopes,
} from "../../ledger/state/leases.js";
import { storedState } from "../../ledger/state/stored.js";
import { leaseIdOf } from "../../ledger/state/tokens.js";
import { readMembership } from "../../ledger/team/membership.js";
import { LedgerError } from "../../proto/errors.js";
import { parseAgent } from "../../proto/ids.js";
import { parseDurationMillis } from "../../proto/time.js";
import { commaList, handler, type Invocation, usage, wholeNumber } from "../invocation.js";
import { listOption } from "../list-option.js";
import { tableLines } from "../output/rows.js";
import { keepRecord } from "../services/control.js";

interface IssueOptions {
  agent: string;
  ttl: string;
  scopes: string[];
  routes?: string[];
  models?: string[];
  rpm?: number;
}

export function register(program: Command): void {
  const lease = program.command("lease").description("issue and revoke tokens for your own agents and readers");
  lease
    .command("issue")
    .description("issue a lease, and print only its token")
    .requiredOption("--agent <agent>", "the agent that it speaks for", parseAgent)
    .option("--ttl <duration>", "how long it lasts", "30m")
    .addOption(
      listOption("--scopes <scopes>", `what it allows: some of ${scopes.join(", ")}`, scopes).makeOptionMandatory(),
    )
    .option("--routes <routes>", "such as /hooks or /openai (default: any)", commaList)
    .option("--models <models>", "names, in which * matches anything (default: any)", commaList)
    .option("--rpm <count>", "requests or events a minute (default: no limit)", wholeNumber)
    .action(handler(issue));
  lease
    .command("list")
    .description("list leases, the newest first")
    .option("--agent <agent>", "only those of this agent")
    .action(handler(list));
  lease
    .command("revoke")
    .description("end a lease now")
    .argument("<lease>", "its id or its token")
    .action(handler(revoke));
}

async function issue({ home, options, print }: Invocation<IssueOptions>): Promise<void> {
  const { agent, routes, models, rpm } = options;
  if (options.scopes.length === 0) throw usage(`--scopes is empty. Choose from ${scopes.join(", ")}.`);
  if (routes?.length === 0 || models?.length === 0)
    throw usage("an empty --routes or --models would allow nothing. Leave it out to allow any.");
  if (rpm === 0) throw usage("--rpm 0 would allow nothing. Leave it out for no limit.");
  const strange = routes?.find((route) => route !== "*" && !route.startsWith("/"));
  if (strange) throw usage(`the route "${strange}" does not start with "/". Write it like /hooks.`);
  // A joined machine's leases open its own bridge and gateway, which only record. A link's would get a hook's terms.
  if (readMembership(home)?.version !== 2 || options.scopes.some((scope) => !/^(hook|gateway|events):/.test(scope)))
    refuseLinked(home);
  const now = Date.now();
  const terms = {
    agent,
    scopes: options.scopes.map(parseScope),
    routes,
    models,
    rpm,
    expiresAt: now + parseDurationMillis(options.ttl),
  };
  const { token, lease, event } = issueLease(terms, now);
  await keepRecord(home, event);
  print({ token, ...describe(lease) }, () => [token]);
}

function list({ home, options, print }: Invocation<{ agent?: string }>): void {
  const all = [...leasesOf(home).values()];
  const leases = all
    .filter(({ agent }) => (options.agent ?? agent) === agent)
    .reverse()
    .map(describe);
  const rows = leases.map(({ id, agent, state, scopes, expiresAt }) => [id, agent, state, scopes.join(","), expiresAt]);
  print(leases, () =>
    rows.length > 0 ? tableLines({ columns: ["id", "agent", "state", "scopes", "expires"], rows }) : ["No leases."],
  );
}

async function revoke({ home, args: [given = ""], print }: Invocation<unknown>): Promise<void> {
  const leases = leasesOf(home);
  const lease = leases.get(given) ?? leases.get(leaseIdOf(given));
  if (!lease) throw new LedgerError("not_found", 'there is no such lease. "ledger lease list" shows their ids.');
  if (lease.revokedAt === undefined) await keepRecord(home, revokeLease(lease.id, Date.now()));
  print({ id: lease.id, state: "revoked" }, () => [`Revoked ${lease.id}, the lease for ${lease.agent}.`]);
}

function leasesOf(home: Home): Leases {
  return existsSync(home.link) ? storedState(home).read(leaseFold) : readRecords(openEvidence(home), leaseFold);
}

function parseScope(text: string): Scope {
  const scope = scopes.find((known) => known === text);
  if (scope) return scope;
  throw usage(`there is no scope "${text}". Choose from ${scopes.join(", ")}.`);
}

function describe(lease: Lease) {
  const { id, agent, scopes, routes = null, models = null, rpm = null } = lease;
  const times = {
    issuedAt: new Date(lease.issuedAt).toISOString(),
    expiresAt: new Date(lease.expiresAt).toISOString(),
  };
  return {
    id,
    agent,
    state: leaseState(lease, Date.now()),
    scopes,
    routes,
    models,
    rpm,
    ...times,
    machine: lease.machine,
  };
}
