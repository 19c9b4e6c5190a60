// A commit's report, for a pull request.

import { aboutTheRecord, alertsText, recordWords, riskOf } from "../../ledger/readable/marks.js";
import { type CommitReport, callsOf, factsOf, filesToShow, remarksOn, tallyOf } from "./commit.js";
import { riskSign } from "./marks.js";
import { plain } from "./terminal.js";

const failuresShown = 10;

export function commitMarkdown(report: CommitReport, subject: string): string[] {
  const { verdict, findings, warnings, commit, files, sessions, requirements } = report;
  const outcome =
    requirements.length > 0 ? (verdict === "fail_closed" ? "failed" : "passed") : `record ${recordWords[verdict]}`;
  const alerts = sessions.flatMap((session) => session.alerts);
  const risk = riskOf(alerts);
  const problems = findings.filter((one) => one.verdict === "fail_closed" && one.reason !== "requirement_unmet");
  const { listed, more } = filesToShow(files);
  const blocks = [
    [`## Evidence Ledger: ${outcome}`],
    [`${code(subject)}${commit ? ` (${tallyOf(files)})` : ""}`],
    verdict === "fail_closed" ? [] : [aboutTheRecord],
    risk ? [`**Risk: ${riskSign} ${risk}**, from ${code(alertsText(alerts))}`] : [],
    problems.slice(0, failuresShown).map(({ reason, detail }) => `- **${reason}**: ${code(detail)}`),
    requirements.flatMap(({ name, met, failures }) => [
      `- **${name}**: ${met ? "met" : "not met"}${met && name !== "recorded" && sessions.length === 0 ? ", since no session is behind these files" : ""}`,
      ...failures.slice(0, failuresShown).map((failure) => `  - ${code(failure)}`),
      ...(failures.length > failuresShown ? [`  - and ${failures.length - failuresShown} more`] : []),
    ]),
    ...(files.length > 0 ? [["### Files"]] : []),
    listed.map((file) => {
      const notes = [file.status === "deleted" && "deleted", file.actionIds.length > 0 && code(callsOf(file))].filter(
        Boolean,
      );
      const line = `- ${file.origin === "agent" ? file.origin : `**${file.origin}**`}: ${code(file.path)}`;
      return [line, ...(notes.length > 0 ? [`(${notes.join(", ")})`] : []), ...remarksOn(file)].join(" ");
    }),
    more ? [more] : [],
    ...sessions.flatMap((session) => [
      [`### Session ${code(session.sessionId)}`],
      factsOf(session).flatMap(([label, items]) =>
        items.length === 1
          ? `- ${label}: ${items.map(code)}`
          : [`- ${label}:`, ...items.map((item) => `  - ${code(item)}`)],
      ),
    ]),
    ...warnings.map((warning) => [`> ${warning}`]),
  ];
  return blocks.flatMap((lines) => (lines.length > 0 ? [...lines, ""] : []));
}

/** Anyone's text goes in a code span, where it can make no link, mention, image or markup. */
export function code(text: string): string {
  const line = plain(text);
  const fence = "`".repeat((line.match(/`+/g) ?? []).reduce((longest, { length }) => Math.max(longest, length), 0) + 1);
  const space = /^[` ]|[` ]$|^$/.test(line) ? " " : "";
  return fence + space + line + space + fence;
}
