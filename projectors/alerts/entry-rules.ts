// The server's detections that one entry sets off. Some then look at the log or the tables.
import * as z from "zod/mini";
import type { Home } from "../../infra/home.js";
import type { LedgerDetection } from "../../ledger/alerts/catalog.js";
import { changeCauses } from "../../ledger/commits/change.js";
import { isUnexplainedConnection } from "../../ledger/details/unexplained.js";
import { openEvidence } from "../../ledger/evidence.js";
import { healthRecord, hookInstallFold, installIdIn } from "../../ledger/state/installs.js";
import { teamRecord, teamType } from "../../ledger/state/machines.js";
import { foldRecords, parsedIn } from "../../ledger/state/record.js";
import { problemsOfHook } from "../../ledger/team/fleet.js";
import type { Entry } from "../../proto/entry.js";
import { isoTime } from "../../proto/time.js";
import { askSql } from "../sql/client.js";
import { causedBy, type Raising } from "./raising.js";

type EntryRule = (entry: Entry, home: Home) => Raising[] | Promise<Raising[]>;

/** A machine that falls silent this soon after a hook's last word was in the middle of something. */
const busyMillis = 2 * 60_000;

const ofConnections: Readonly<Record<string, LedgerDetection>> = {
  connection_blocked: "connection-blocked",
  host_unnamed: "host-unnamed",
  traffic_while_idle: "traffic-while-idle",
};

function securityNote(entry: Entry): Raising[] {
  const { kind, cause = "" } = entry.event;
  const rule =
    (isUnexplainedConnection(entry) && ofConnections[cause]) ||
    (entry.channel === "hook" && cause === changeCauses.unnamed && "file-unnamed") ||
    (kind === "security" && cause.startsWith("canary_leaked") && "canary-leaked");
  return rule ? [causedBy(entry, rule)] : [];
}

function spoolGap(entry: Entry): Raising[] {
  if (!parsedIn(entry, "spool_gap", z.object({}))) return [];
  return [causedBy(entry, "spool-gap", { subject: isoTime(entry.recordedAtMicros).slice(0, 10) })];
}

/** It fires when `ledger fleet` would begin to report the hook. */
function hookRemoved(entry: Entry, home: Home): Raising[] {
  const health = parsedIn(entry, "hook_health", healthRecord);
  const id = health ? health.state === "fail_closed" && health.id : installIdIn(entry);
  if (!id) return [];
  const records = openEvidence(home)
    .find.records(hookInstallFold.types)
    .filter(({ index, machine }) => index <= entry.index && machine === entry.machine);
  const installs = [...foldRecords(hookInstallFold, records).values()];
  const install = installs.findLast((one) => one.id === id);
  if (!install || problemsOfHook(install, installs, entry.recordedAtMicros / 1000).length === 0) return [];
  return [causedBy(entry, "hook-removed", { agent: install.agent, subject: install.leaseId })];
}

async function machineReport(entry: Entry, home: Home): Promise<Raising[]> {
  const record = parsedIn(entry, teamType, teamRecord);
  if (record?.change === "reported" && record.status.problems.includes("history_conflict"))
    return [causedBy(entry, "witness-disagrees", { subject: record.id })];
  if (record?.change !== "silent") return [];
  const sql = `
    SELECT session_id, agent, arg_max(action_id, log_index) FILTER (kind = 'tool') FROM events
    WHERE machine_id = $1 AND channel = 'hook' AND session_id IS NOT NULL AND recorded_at >= $2::TIMESTAMPTZ AND log_index < $3
    GROUP BY ALL HAVING NOT bool_or(coalesce(cause, '') = 'session_ended') ORDER BY max(log_index) DESC LIMIT 1`;
  const since = isoTime((record.lastSeenAt - busyMillis) * 1000);
  const { rows } = await askSql(home, { sql, parameters: [record.id, since, entry.index] });
  return rows.map(([session, agent, action]) => {
    const where = { agent: String(agent), sessionId: String(session), subject: String(session) };
    return causedBy(entry, "machine-silent", { ...where, actionIds: action ? [String(action)] : [] });
  });
}

/** The MCP proxy notes each tool of a list, and then the list. */
async function mcpToolChanged(entry: Entry, home: Home): Promise<Raising[]> {
  const { channel, agent, index, event } = entry;
  if (channel !== "proxy" || event.cause !== "mcp_tool_list") return [];
  const sql = `
    SELECT max(log_index) FROM mcp_tool_changes WHERE agent = $1 AND action_id = $2 AND tool IS NOT NULL AND log_index < $3
      AND log_index > (SELECT coalesce(max(log_index), -1) FROM mcp_tools WHERE action_id = $2 AND tool IS NULL AND log_index < $3)`;
  const { rows } = await askSql(home, { sql, parameters: [agent, event.actionId ?? "", index] });
  return rows[0]?.[0] === null ? [] : [causedBy(entry, "mcp-tool-changed", { subject: event.actionId ?? "" })];
}

export const entryRules: readonly EntryRule[] = [securityNote, spoolGap, hookRemoved, machineReport, mcpToolChanged];
