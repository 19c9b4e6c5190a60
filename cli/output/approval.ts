// An approval, for a terminal.
import { type ApprovalView, fieldsOf, isOpen, spelledOut, whyAsked } from "../../ledger/approvals/view.js";
import { riskSign } from "./marks.js";
import { counted, paint, plain } from "./terminal.js";

/** What a list shows of it. */
export function briefLines(view: ApprovalView): string[] {
  return [
    heading(view),
    ...[asker(view), view.summary ?? unseen(view), ...votes(view)].flatMap((line) => (line ? `  ${shown(line)}` : [])),
  ];
}

/** All of it. Each line of the input stands behind a bar, so that none can pass for one of ours. */
export function fullLines(view: ApprovalView): string[] {
  const { preview, steps = [] } = view;
  const fields: [string, string][] = preview ? [["folder", preview.cwd], ...fieldsOf(preview)] : [];
  if (preview?.command !== undefined) fields.push(["command", preview.command]);
  return [
    heading(view),
    ...[asker(view), whyAsked(view), unseen(view), ...votes(view)].flatMap((line) => (line ? `  ${shown(line)}` : [])),
    ...(steps.length > 0 ? ["", paint("bold", "What led here")] : []),
    ...steps.map(({ type, time, summary, result }) => {
      const label = { prompt: "> ", alert: `${riskSign} Alert: `, gap: "Gap: " }[type] ?? "";
      return `  ${time.slice(11, 19)}  ${shown(`${label}${summary}${result ? `, ${result}` : ""}`)}`;
    }),
    // The input comes last, where it is still on the screen when the question is asked.
    ...fields.flatMap(([name, text]) => [
      "",
      paint("bold", shown(name)),
      ...text.split("\n").map((line) => `  | ${shown(line)}`),
    ]),
  ];
}

function heading({ id, state, approvedBy, quorum, expiresAt, waitingUntil }: ApprovalView): string {
  const until =
    waitingUntil && state === "pending"
      ? `the call waits until ${waitingUntil}`
      : isOpen(state)
        ? `it expires at ${expiresAt}`
        : "";
  return `${paint("bold", plain(id))}  ${state}, with ${approvedBy.length} of ${counted(quorum, "approval")}${until && `; ${plain(until)}`}`;
}

function asker({ agent, person, personId, machine, machineName, tool, actionClass, commands }: ApprovalView): string {
  const whose = machine ? ` of ${person ?? personId} on ${machineName ?? machine}` : "";
  return `${agent}${whose} calls ${tool} (${[`class ${actionClass}`, ...commands].join(", ")})`;
}

function unseen({ previewProblem }: ApprovalView): string | undefined {
  return previewProblem && `Its input cannot be shown: ${previewProblem}`;
}

function votes({ approvedBy, rejectedBy }: ApprovalView): string[] {
  return [
    ...(approvedBy.length > 0 ? [`Approved by ${approvedBy.join(", ")}`] : []),
    ...(rejectedBy.length > 0 ? [`Rejected by ${rejectedBy.join(", ")}`] : []),
  ];
}

function shown(text: string): string {
  return plain(spelledOut(text));
}
