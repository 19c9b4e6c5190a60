import { chmodSync, existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { LedgerError } from "../proto/errors.js";
import { createOnce, readIfPresent } from "./files.js";

/** Where everything in a home lives. */
export type Home = ReturnType<typeof layout>;

const formatVersion = 1;

const firstConfig = `# Evidence Ledger's settings. docs/reference/operations.md lists them all.
version: 1

# ports:          # 0 picks a free port
#   gateway: 3210
#   bridge: 3212
#   nats: 3222
`;

/** Finds the home without creating anything, and refuses one from a newer version. */
export function locateHome(path?: string): Home {
  const home = layout(resolve(path || process.env.LEDGER_HOME || join(homedir(), ".evidence-ledger")));
  const format = readIfPresent(home.format)?.toString();
  if (format === undefined && existsSync(home.root) && !statSync(home.root).isDirectory())
    throw new LedgerError("home_invalid", `${home.root} is a file, and a home is a folder. Name a folder.`);
  if (format === undefined) return home;
  const version = /^evidence-ledger home (\d+)\s*$/.exec(format)?.[1];
  if (version === undefined) {
    throw new LedgerError(
      "home_invalid",
      `${home.format} is damaged. It should read "evidence-ledger home ${formatVersion}".`,
    );
  }
  if (Number(version) > formatVersion) throw newerFormat(`the home ${home.root}`, version);
  return home;
}

/** Creates whatever the home lacks. Many processes may do so at once. */
export function createHome(home: Home): void {
  if (!existsSync(home.format)) {
    mkdirSync(home.root, { recursive: true, mode: 0o700 });
    // A folder that holds other things is the user's to set permissions on; our own folders are private anyway.
    if (readdirSync(home.root).every((name) => name === "config.yaml")) chmodSync(home.root, 0o700);
    createOnce(home.config, firstConfig);
    createOnce(home.format, `evidence-ledger home ${formatVersion}\n`);
  }
  for (const folder of [home.log, home.journal, home.index, home.vault, home.spool, home.nats, home.run]) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }
}

export function newerFormat(what: string, version: unknown): LedgerError {
  return new LedgerError(
    "format_unsupported",
    `${what} has format ${version}, from a newer version. Upgrade evidence-ledger.`,
  );
}

function layout(root: string) {
  const at = (path: string): string => join(root, path);
  const outer = dirname(dirname(root));
  const keeper = basename(dirname(root)) === "archive" && existsSync(join(outer, "format")) ? outer : root;
  return {
    root,
    /**
     * The home that holds the vault. For an archived log, that is the home whose archive/ it is in. Otherwise it is
     * `root`.
     */
    keeper,
    format: at("format"),
    config: at("config.yaml"),
    /** This home's name in a cluster. The home that created the log has none. */
    node: at("node"),
    /** Marks a backup or a restored home. The original may have added more entries to the log since. */
    copyMarker: at("copy"),
    /** In a home that has no log, the ledger that its events go to. */
    link: at("link.json"),
    /** What such a home keeps of that ledger: its checked records, its newest checkpoint, and open sessions. */
    edge: at("edge"),
    /** On a team's server, its address and its certificate. */
    team: at("team"),
    /** What the alerts' rules remember, and how far the server's rules have read. */
    alerts: at("alerts"),
    /** Where notifications go. Its files hold URLs and signing secrets. */
    notify: at("notify"),
    keys: at("keys"),
    log: at("log"),
    journal: at("journal"),
    index: at("index"),
    vault: join(keeper, "vault"),
    spool: at("spool"),
    database: at("evidence.duckdb"),
    nats: at("nats"),
    archive: at("archive"),
    /** Sockets, locks and the services' own log. Nothing in it is evidence. */
    run: at("run"),
    servicesLog: at("run/services.log"),
    supervisorSocket: at("run/up.sock"),
    ingestSocket: at("run/ingest.sock"),
    ledgerSocket: at("run/ledger.sock"),
    sqlSocket: at("run/sql.sock"),
    /** Present after `ledger down`, so that nothing starts the services unasked. */
    stoppedMarker: at("run/stopped"),
  } as const;
}
