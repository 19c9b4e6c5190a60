// Each entry as one OCSF event, in JSON Lines: a Detection Finding if it is an alert's, and otherwise an API Activity.
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { version } from "../../infra/version.js";
import { alertIn, isAcknowledgement } from "../../ledger/alerts/alert.js";
import { selectEntries } from "../../ledger/bundle/select.js";
import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import type { ActionClass, Event, Phase } from "../../proto/event.js";
import type { Exporter } from "./job.js";
import { detectionFinding } from "./ocsf-finding.js";

export const exportOcsf: Exporter = async ({ evidence, question, path }) => {
  const { log, checkpoint } = evidence;
  let entries = 0;
  function* lines(): Generator<string> {
    for (const index of selectEntries(evidence, question, checkpoint.size)) {
      entries += 1;
      const entry = log.entry(index);
      const isOfAlert = alertIn(entry) !== undefined || isAcknowledgement(entry);
      const finding = isOfAlert ? detectionFinding(entry, evidence.find.action(entry.event.actionId ?? "")) : undefined;
      yield `${JSON.stringify({ ...(finding ?? apiActivity(entry)), ...provenance(entry, checkpoint.origin) })}\n`;
    }
  }
  await pipeline(lines(), createWriteStream(path, { highWaterMark: 1 << 20 }));
  return entries;
};

/** An OCSF enum value. With 99, "Other", the caption is ours to choose. */
type Choice = readonly [id: number, caption: string];

const classUid = 6003;

const activities: Partial<Record<ActionClass, Choice>> = {
  read_only: [2, "Read"],
  write_low: [3, "Update"],
  write_high: [3, "Update"],
};

const statuses: Record<Phase, Choice> = {
  requested: [99, "Requested"],
  decided: [99, "Decided"],
  completed: [1, "Success"],
  failed: [2, "Failure"],
  denied: [2, "Failure"],
  unknown: [0, "Unknown"],
  note: [99, "Note"],
};

function apiActivity({ agent, channel, event }: Entry): object {
  const { kind, phase, actionId, sessionId, name, durationMs, tool, llm } = event;
  const [activityId, activity] = activities[tool?.actionClass ?? "unclassified"] ?? [99, kind];
  const [statusId, status] = statuses[phase];
  const [severityId, severity] = severityOf(event);
  const operation = name ?? event.record?.type ?? kind;
  const service = tool?.server ?? llm?.provider ?? event.intent?.provider;
  return {
    category_uid: 6,
    category_name: "Application Activity",
    class_uid: classUid,
    class_name: "API Activity",
    activity_id: activityId,
    activity_name: activity,
    type_uid: classUid * 100 + activityId,
    duration: durationMs === undefined ? undefined : Math.round(durationMs),
    severity_id: severityId,
    severity,
    status_id: statusId,
    status,
    status_code: phase,
    status_detail: event.cause ?? event.rejection?.code ?? event.decision?.ruling,
    message: `${agent}: ${kind} ${operation} ${phase}`,
    actor: { app_name: agent, session: sessionId && { uid: sessionId } },
    // The class requires an endpoint, and the log holds no addresses.
    src_endpoint: { name: agent, svc_name: channel },
    api: { operation, request: actionId && { uid: actionId }, service: service && { name: service } },
  };
}

function provenance(entry: Entry, origin: string): object {
  const { index, trust, channel, leaseId, late, event } = entry;
  return {
    time: Math.floor(timeMicrosOf(entry) / 1000),
    metadata: {
      version: "1.8.0",
      product: { name: "Evidence Ledger", vendor_name: "Evidence Ledger", version },
      uid: `${origin}:${index}`,
      log_name: origin,
      sequence: index,
      logged_time: Math.floor(entry.recordedAtMicros / 1000),
      original_event_uid: event.id,
      correlation_uid: event.actionId,
    },
    unmapped: { log_index: index, trust, channel, lease_id: leaseId, late, event },
  };
}

/** Planting a canary and running a drill are the user's own doing, and raise no alarm. */
function severityOf({ kind, phase, cause = "", rejection }: Event): Choice {
  if (kind === "security" && cause.startsWith("canary_leaked")) return [4, "High"];
  if (phase === "denied" || rejection || cause === "mcp_tool_changed") return [3, "Medium"];
  return phase === "failed" || phase === "unknown" ? [2, "Low"] : [1, "Informational"];
}
