// The tables that are made from details. They are in a database of their own, which exists in memory only.
// It holds each text with its entry's index, and takes all that the log knows from `events`.

export const detailsCatalog = "vault_details";

/** One row for each part that was opened. `is_later` is for a part that an action gained after its request. */
export const openedParts = {
  name: "parts",
  schema: "opened",
  columns: {
    log_index: "BIGINT",
    time: "TIMESTAMP",
    stored_at: "BIGINT",
    is_later: "BOOLEAN",
    summary: "VARCHAR",
    command: "VARCHAR",
    prompt: "VARCHAR",
    cwd: "VARCHAR",
    repository: "VARCHAR",
    branch: "VARCHAR",
  },
} as const;

/** One row for each file, host and commit of a part. A file's `type` is its access. */
export const openedUses = {
  name: "uses",
  schema: "opened",
  columns: { log_index: "BIGINT", type: "VARCHAR", source: "VARCHAR", value: "VARCHAR", subject: "VARCHAR" },
} as const;

/** The team's machines, as `ledger fleet --all` gives them at the moment of a query. */
export const openedMachines = {
  name: "machines",
  schema: "opened",
  columns: {
    machine_id: "VARCHAR",
    person: "VARCHAR",
    name: "VARCHAR",
    state: "VARCHAR",
    last_seen_at: "TIMESTAMP",
    person_id: "VARCHAR",
    reasons: "VARCHAR[]",
    version: "VARCHAR",
    policy_digest: "VARCHAR",
    policy_current: "BOOLEAN",
    unsent: "BIGINT",
    hooks: "VARCHAR",
    ci_repository: "VARCHAR",
    ci_run: "VARCHAR",
  },
} as const;

export const machinesTable = `${detailsCatalog}.opened.machines`;
export const partsTable = `${detailsCatalog}.opened.parts`;
export const usesTable = `${detailsCatalog}.opened.uses`;

function viewsOver(events: string): Record<string, string> {
  const parts = `${partsTable} JOIN ${events} USING (log_index)`;
  const uses = `${usesTable} JOIN ${events} USING (log_index)`;
  return {
    // Where another hook rewrote a call's input, the later part describes what ran.
    details: `
      SELECT agent, action_id, session_id, summary, command, cwd, repository, branch, events.time FROM ${parts}
      ANTI JOIN (SELECT agent, action_id, log_index FROM ${parts} WHERE is_later AND summary IS NOT NULL) AS later
        ON later.agent = events.agent AND later.action_id = events.action_id AND later.log_index > events.log_index
      WHERE summary IS NOT NULL AND action_id IS NOT NULL`,
    files: `
      SELECT agent, action_id, value AS path, type AS access, source, session_id, time FROM ${uses}
      WHERE type IN ('read', 'write', 'delete')`,
    hosts: `SELECT agent, action_id, value AS host, source, session_id, time FROM ${uses} WHERE type = 'host'`,
    prompts: `
      SELECT agent, session_id, prompt AS text, events.time, cwd, repository, branch FROM ${parts}
      WHERE prompt IS NOT NULL`,
    commits: `
      SELECT agent, action_id, session_id, value AS commit_id, subject, repository, branch, events.time
      FROM ${uses} JOIN ${partsTable} USING (log_index) WHERE type = 'commit'`,
    machines: `FROM ${machinesTable}`,
  };
}

export const detailViews = Object.keys(viewsOver(""));

/** `logCatalog` is the database that holds the log's tables. */
export function detailsSchemaSql(logCatalog: string): string {
  return [
    `ATTACH ':memory:' AS ${detailsCatalog} (COMPRESS)`,
    `USE ${detailsCatalog}`,
    "CREATE SCHEMA opened",
    ...[openedParts, openedUses, openedMachines].map(
      ({ name, columns }) =>
        `CREATE TABLE opened.${name} (${Object.entries(columns).map((column) => column.join(" "))})`,
    ),
    ...Object.entries(viewsOver(`${logCatalog}.main.events`)).map(
      ([name, select]) => `CREATE VIEW ${name} AS ${select}`,
    ),
  ].join(";\n");
}
