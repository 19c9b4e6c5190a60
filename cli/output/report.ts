import { alertIn } from "../../ledger/alerts/alert.js";
import type { LoggedReceipt } from "../../ledger/capabilities/receipt.js";
import type { Coverage } from "../../ledger/coverage/coverage.js";
import { groundOf } from "../../ledger/details/outcomes.js";
import type { Verdict } from "../../ledger/lifecycle/verdict.js";
import { aboutTheRecord, type Raised, recordCounts, recordWords } from "../../ledger/readable/marks.js";
import type { ActionAnswer, ActionSummary, Report, TimelineEntry } from "../../ledger/verify/report.js";
import { type NameOf, unnamed } from "../names.js";
import { capabilityLines } from "./capabilities.js";
import { recordCell, recordStyles, riskText } from "./marks.js";
import { aligned, listLines } from "./rows.js";
import { paint, plain } from "./terminal.js";

const shown = 20;

type AnyReport = Report &
  Partial<ActionAnswer> & {
    actions?: readonly ActionSummary[];
    counts?: Record<Verdict, number>;
    coverage?: Record<string, number>;
    receipt?: LoggedReceipt | undefined;
    alerts?: readonly Raised[];
  };

const crossChecks: Readonly<Record<string, string>> = {
  corroborated: "asked for by the model, and seen by a hook",
  unobserved: "asked for by the model, but seen by no hook",
  unrequested: "seen by a hook, but in none of the model's recorded replies",
  not_comparable: "recorded by one source, with no second one to check it against",
} satisfies Record<Coverage, string>;

const trustWords: Readonly<Record<string, string>> = {
  observed: "observed from outside the agent",
  self_reported: "on the agent's own word",
  imported: "imported afterwards",
};

/** A verification for a person: the answer first, then the evidence, what is wrong, and what was checked. */
export function reportLines(report: AnyReport, subject: string, nameOf: NameOf = unnamed): string[] {
  const { verdict, reasons, findings, checked, warnings, entries } = report;
  const { person, machine } = entries?.find(({ agent }) => agent === report.agent) ?? {};
  const who = [
    report.agent && `agent ${report.agent}`,
    person && `person ${nameOf(person)}`,
    machine && `machine ${nameOf(machine)}`,
  ];
  const facts = [...who, report.state, report.trust && trustWords[report.trust]].filter(Boolean).join(", ");
  // An alert can be verified by its id, and all its notes are then one alert.
  const raised =
    entries
      ?.flatMap(
        ({ channel, event }) => ((channel === "hook" || channel === "ledger") && alertIn({ channel, event })) || [],
      )
      .slice(-1) ?? [];
  const alerts = report.alerts?.length ? report.alerts : raised;
  const isAbsent = verdict === "fail_closed" && reasons.every((reason) => reason === "action_not_found");
  const answer = paint(recordStyles[verdict], isAbsent ? "No record" : `Record ${recordWords[verdict]}`);
  const sections = [
    [
      `${answer} (${verdict}): ${plain(subject)}${facts && ` (${plain(facts)})`}`,
      ...(verdict === "fail_closed" || report.receipt ? [] : [aboutTheRecord]),
      ...(alerts.length > 0 ? [`Risk: ${riskText(alerts)}`] : []),
    ],
    report.approvedBy ? [plain(`Approved by ${report.approvedBy.join(", ")}`)] : [],
    entries ? timelineLines(entries, report.agent) : actionLines(report),
    report.receipt ? capabilityLines(report.receipt) : [],
    titled(
      "Tool calls",
      Object.entries(report.coverage ?? {}).flatMap(([name, count]) =>
        count > 0 ? `${count} ${crossChecks[name]}` : [],
      ),
    ),
    titled(
      "Why",
      findings.slice(0, shown).map(({ reason, detail }) => `${reason}: ${detail}`),
      findings.length - shown,
    ),
    titled("Checked", checked),
    titled("Note", warnings),
  ];
  return sections.filter((lines) => lines.length > 0).flatMap((lines, place) => (place === 0 ? lines : ["", ...lines]));
}

function timelineLines(entries: readonly TimelineEntry[], agent: string | null | undefined): string[] {
  // A long run has thousands of output notes.
  const notes = new Set(entries.filter((entry) => entry.phase === "note" && !entry.event.rejection).slice(shown));
  const rows = entries
    .filter((entry) => !notes.has(entry))
    .map((entry) => [
      `  #${entry.index}`,
      entry.time,
      entry.phase,
      entry.kind,
      plain(entry.event.name ?? ""),
      plain(remarksOn(entry, agent)),
    ]);
  return [...aligned(rows), ...(notes.size > 0 ? [`  and ${notes.size} more notes`] : [])];
}

function remarksOn({ event, agent, late }: TimelineEntry, subject: string | null | undefined): string {
  const { rejection, decision, tool, llm, process: exit } = event;
  const remarks = [
    agent !== subject && `by ${agent}`,
    rejection &&
      `refused (${rejection.code}): ${rejection.eventId ? `the event id ${rejection.eventId} came again with other bytes` : rejection.detail}`,
    decision && `${decision.ruling}${decision.reasons?.length ? ` because ${groundOf(decision.reasons)}` : ""}`,
    tool?.actionClass && `class ${tool.actionClass}`,
    tool?.commands?.join(" + "),
    llm?.outputTokens !== undefined && `${llm.inputTokens ?? "?"} tokens in, ${llm.outputTokens} out`,
    exit?.exitCode !== undefined && `exit ${exit.exitCode}`,
    exit?.signal,
    event.cause?.replaceAll("_", " "),
    event.inferred && "inferred",
    late && "logged late",
  ];
  return remarks.filter(Boolean).join(", ");
}

function actionLines({ actions = [], counts }: AnyReport): string[] {
  if (!counts || actions.length === 0) return [];
  const listed =
    actions.length <= 5 * shown ? actions : actions.filter(({ verdict }) => verdict !== "verified").slice(0, 5 * shown);
  const rows = listed.map(({ actionId, agent, name, state, verdict, reasons }) => [
    actionId,
    agent,
    name ?? "",
    state ?? "",
    recordCell(verdict, reasons),
  ]);
  const table = rows.length > 0 ? listLines(["action", "agent", "name", "state", "record"], rows) : [];
  const total = recordCounts(counts);
  return [...table, listed.length < actions.length ? `${total}. --json lists them all.` : total].map(
    (line) => `  ${line}`,
  );
}

function titled(title: string, items: readonly string[], more = 0): string[] {
  if (items.length === 0) return [];
  return [
    paint("bold", title),
    ...items.map((item) => `  - ${plain(item)}`),
    ...(more > 0 ? [`  and ${more} more`] : []),
  ];
}
