// A commit's report, for a terminal.
import { caveats, type Origin, origins, type ProvedFile } from "../../ledger/commits/origin.js";
import type { Requirement } from "../../ledger/commits/requirements.js";
import type { CommitSession } from "../../ledger/commits/sessions.js";
import type { Report } from "../../ledger/verify/report.js";
import type { ProvedCommit } from "../commands/verify-options.js";
import { clipped, shortId } from "./figures.js";
import { riskSign } from "./marks.js";
import { reportLines } from "./report.js";
import { counted, paint, plain } from "./terminal.js";

/** Where a proof did not hold, it has no `commit`, and its lists are empty. */
export type CommitReport = Report &
  Omit<ProvedCommit, "commit"> &
  Partial<Pick<ProvedCommit, "commit">> & { readonly requirements: readonly Requirement[] };

const filesShown = 100;
const itemsShown = 10;

const originMeanings: Record<Origin, string> = {
  agent: "the file is exactly what a recorded call left",
  mixed: "an agent changed the file, but what was committed differs",
  unrecorded: "no recorded call changed the file",
};

export function commitLines(report: CommitReport, subject: string): string[] {
  const { verdict, reasons, findings, checkpoint, checked, warnings, commit, files, sessions } = report;
  const tally = commit ? ` (${tallyOf(files)})` : "";
  const lines = reportLines(
    { verdict, reasons, findings, checkpoint, checked, warnings, alerts: sessions.flatMap(({ alerts }) => alerts) },
    subject + tally,
  );
  const end = lines.includes("") ? lines.indexOf("") : lines.length;
  const { listed, more } = filesToShow(files);
  const fileLines = listed.flatMap((file) => [
    `  ${paint(file.origin === "agent" ? undefined : "yellow", file.origin.padEnd(10))}  ${plain(file.path)}${file.status === "deleted" ? " (deleted)" : ""}  ${paint("dim", plain(callsOf(file)))}`.trimEnd(),
    ...remarksOn(file).map((remark) => `${" ".repeat(16)}${remark}`),
  ]);
  return [
    ...lines.slice(0, end),
    ...(files.length > 0 ? ["", paint("bold", "Files"), ...fileLines, ...(more ? [`  ${more}`] : [])] : []),
    ...origins.flatMap((origin) =>
      files.some((file) => file.origin === origin)
        ? paint("dim", `  "${origin}" means that ${originMeanings[origin]}.`)
        : [],
    ),
    ...sessions.flatMap((session) => [
      "",
      paint("bold", plain(`Session ${session.sessionId}`)),
      ...factsOf(session).flatMap(([label, items]) =>
        items.map((item, place) => `  ${(place === 0 ? label : "").padEnd(10)}  ${plain(item)}`),
      ),
    ]),
    ...lines.slice(end),
  ];
}

export function tallyOf(files: readonly ProvedFile[]): string {
  const counts = origins.toReversed().flatMap((origin) => {
    const count = files.filter((file) => file.origin === origin).length;
    return count > 0 ? `${count} ${origin}` : [];
  });
  return files.length > 0 ? `${counted(files.length, "file")}: ${counts.join(", ")}` : "no file changed";
}

/** Unrecorded files come first, and are never left out. */
export function filesToShow(files: readonly ProvedFile[]): { listed: ProvedFile[]; more: string | undefined } {
  const listed = origins.flatMap((origin) =>
    files.filter((file) => file.origin === origin).slice(0, origin === "unrecorded" ? undefined : filesShown),
  );
  const left = files.length - listed.length;
  return { listed, more: left > 0 ? `--json lists ${counted(left, "more file")} that agents changed.` : undefined };
}

export function callsOf({ actionIds }: ProvedFile): string {
  const last = actionIds.at(-1);
  return last ? `${shortId(last)}${actionIds.length > 1 ? ` and ${actionIds.length - 1} earlier` : ""}` : "";
}

export function remarksOn(file: ProvedFile): string[] {
  return file.caveats.map((caveat) =>
    caveats[caveat].replace(/^(.)(.*)$/, (_, first, rest) => `${first.toUpperCase()}${rest}.`),
  );
}

/** Each label with its lines, which may hold anyone's text. */
export function factsOf(session: CommitSession): [label: string, items: string[]][] {
  const {
    agents,
    startedAt = "",
    person = session.personId,
    policyDigests,
    uncontrolledCalls,
    unconfinedCalls,
  } = session;
  const said = session.prompts.flatMap(({ text }) => (text === undefined ? [] : clipped(text, 200)));
  const unsaid = session.prompts.filter(({ text }) => text === undefined);
  const outside = unconfinedCalls > 0 ? `, but ${counted(unconfinedCalls, "call")} ran outside it` : "";
  const facts: Record<string, string[]> = {
    Agent: [`${agents.join(", ")}, from ${startedAt.slice(0, 16).replace("T", " ")} UTC`],
    Person: person ? [person] : [],
    Files: [...session.paths],
    Prompts: [
      ...said,
      ...(unsaid.length > 0 ? [`(${counted(unsaid.length, "prompt")}, ${unsaid[0]?.withheld ?? "empty"})`] : []),
    ],
    Policy: [
      ...policyDigests,
      ...(uncontrolledCalls > 0 ? [`${counted(uncontrolledCalls, "call")} ran without a check against a policy.`] : []),
    ],
    Sandbox: [session.sandboxProfile ? session.sandboxProfile + outside : "none"],
    Approvals: session.approvals.map(({ id, actionId, ran, approvedBy }) => {
      const answer = approvedBy.length > 0 ? `, approved by ${approvedBy.join(", ")}` : "";
      return `${shortId(actionId)}: ${id ? id + answer : "asked at the client's own prompt"}. It ${ran ? "ran" : "did not run"}.`;
    }),
    Alerts: session.alerts.map(
      ({ rule, severity, explanation }) => `${riskSign} ${rule} (${severity}): ${explanation}`,
    ),
    Gaps: [...session.gaps],
  };
  return Object.entries(facts).flatMap(([label, items]): [string, string[]][] => {
    const more = items.length > itemsShown ? [`and ${items.length - itemsShown} more`] : [];
    return items.length > 0 ? [[label, [...items.slice(0, itemsShown), ...more]]] : [];
  });
}
