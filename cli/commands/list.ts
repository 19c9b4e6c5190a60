import type { Command } from "commander";

interface CommandModule {
  register(program: Command): void;
}

/** Each module, after the top-level commands that it registers. */
const modules: readonly [names: string, load: () => Promise<CommandModule>][] = [
  ["setup", () => import("./setup.js")],
  ["up", () => import("./up.js")],
  ["down status", () => import("./status.js")],
  ["doctor", () => import("./doctor.js")],

  ["wrap", () => import("./wrap.js")],
  ["adapters", () => import("./adapters.js")],
  ["hooks connect", () => import("./hooks.js")],

  ["sessions", () => import("./sessions.js")],
  ["show", () => import("./show.js")],
  ["alerts", () => import("./alerts.js")],
  ["notify", () => import("./notify.js")],
  ["search", () => import("./search.js")],
  ["actions", () => import("./actions.js")],
  ["verify", () => import("./verify.js")],
  ["sql", () => import("./sql.js")],
  ["watch", () => import("./watch.js")],
  ["tail", () => import("./tail.js")],

  ["export", () => import("./export.js")],
  ["proof", () => import("./proof.js")],
  ["import", () => import("./import.js")],

  ["mcp", () => import("./mcp.js")],
  ["policy", () => import("./policy.js")],
  ["approvals", () => import("./approvals.js")],
  ["freeze unfreeze", () => import("./freeze.js")],
  ["attest", () => import("./attest.js")],
  ["intents", () => import("./intents.js")],

  ["lease", () => import("./lease.js")],
  ["nats", () => import("./nats.js")],
  ["vault", () => import("./vault.js")],
  ["keys", () => import("./keys.js")],
  ["witness", () => import("./witness.js")],

  ["team invite", () => import("./team.js")],
  ["join", () => import("./join.js")],
  ["login logout", () => import("./login.js")],
  ["roles", () => import("./roles.js")],
  ["fleet", () => import("./fleet.js")],
  ["offboard", () => import("./offboard.js")],
  ["flush", () => import("./flush.js")],
  ["service", () => import("./service.js")],
  ["link", () => import("./link.js")],
  ["backup restore", () => import("./backup.js")],
  ["cluster promote", () => import("./cluster.js")],
  ["rebuild", () => import("./rebuild.js")],
  ["completion", () => import("./completion.js")],
  ["uninstall", () => import("./uninstall.js")],
];

/** Loads only the module that the arguments name, so that no command pays for another's imports. */
export function modulesFor(args: readonly string[]): Promise<CommandModule[]> {
  const name = args.find((arg, place) => !arg.startsWith("-") && args[place - 1] !== "--home") ?? "";
  // Completion is made from every command.
  const named = name === "completion" ? [] : modules.filter(([names]) => names.split(" ").includes(name));
  return Promise.all((named.length > 0 ? named : modules).map(([, load]) => load()));
}
