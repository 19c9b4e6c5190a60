// A story, for a terminal.
import type { Usage } from "../../ledger/coverage/usage.js";
import { type Access, pathFrom } from "../../ledger/details/format.js";
import type { StoryStep } from "../../ledger/details/steps.js";
import type { Story, Turn } from "../../ledger/details/story.js";
import { aboutTheRecord, alertsIn, type Raised, recordText } from "../../ledger/readable/marks.js";
import type { Entry } from "../../proto/entry.js";
import { type NameOf, unnamed } from "../names.js";
import { clipped, dollars, shortId, shortSpan } from "./figures.js";
import { recordCell, riskSign, riskStyles, riskText } from "./marks.js";
import { counted, paint, plain, type Style } from "./terminal.js";

const promptLines = 12;
const commandWidth = 200;
const fileHeadings: Record<Access, string> = { write: "Files changed", delete: "Files deleted", read: "Files read" };

/** On a team, the person and the machine that something ran on, by name or else by id. */
export interface Whose {
  readonly person?: string | undefined;
  readonly machine?: string | undefined;
}

/** Whose these entries are. Outside a team they are nobody's. */
export function whoseIn(entries: readonly Entry[], nameOf: NameOf = unnamed): Whose {
  const { person, machine } = entries.find((entry) => entry.machine) ?? {};
  return machine ? { person: person && nameOf(person), machine: nameOf(machine) } : {};
}

/** An excerpt is not `isWhole`, and has no record mark of its own. */
export function storyLines(story: Story & Whose & { readonly isWhole?: boolean }): string[] {
  const { sessionId, agents, startedAt = "", durationMs, branch, cwd, project, verdict, isWhole = true } = story;
  const [alerts, record] = [alertsIn(story), recordCell(verdict)];
  const cited = new Set(story.turns.flatMap(({ steps }) => steps.flatMap(({ alert }) => alert?.actionIds ?? [])));
  const where = cwd ?? project;
  const files = Object.entries(fileHeadings).flatMap(([access, heading]) =>
    section(
      heading,
      story.files.filter((file) => file.access === access).map(({ path }) => pathFrom(cwd, path)),
    ),
  );
  return [
    paint("bold", `Session ${sessionId}`),
    plain(`${agents.join(", ")}${where ? ` in ${where}` : ""}${branch ? `, on the branch ${branch}` : ""}`),
    ...(story.machine ? [plain(`Run by ${story.person ?? "a team member"} on the machine ${story.machine}`)] : []),
    `Started ${startedAt.slice(0, 10)} ${clock(startedAt)} UTC, and lasted ${shortSpan(durationMs)}`,
    ...(story.sandboxProfile ? [plain(`Ran in a sandbox, with the profile ${story.sandboxProfile}`)] : []),
    ...story.turns.flatMap((turn) => turnLines(turn, story.turns.length > 1, cited)),
    ...files,
    ...section(
      "Files that a failed call tried to change",
      story.attempted.map((path) => pathFrom(cwd, path)),
    ),
    ...section(
      "Files changed between calls, not by the agent",
      story.changedOutside.map((path) => pathFrom(cwd, path)),
    ),
    ...section("Hosts", story.hosts),
    ...section(
      "Commits",
      story.commits.map(({ id, subject = "" }) => `${id.slice(0, 7)} ${subject}`),
    ),
    ...section("Cost", story.usage.calls > 0 ? [`${usageText(story.usage)} (${story.usage.models.join(", ")})`] : []),
    "",
    ...(isWhole || alerts.length > 0 ? [`${paint("bold", "Risk:")}   ${riskText(alerts)}`] : []),
    `${paint("bold", "Record:")} ${isWhole ? `${paint(record.style, record.text)}. ${aboutTheRecord}` : "an excerpt."}`,
    ...[story.statement, ...story.limits].map((sentence) => `  ${plain(sentence)}`),
  ];
}

/** One action, with all its details. `alerts` are those that cite it. */
export function actionLines(
  step: StoryStep & Whose & { readonly sessionId: string | undefined },
  alerts: readonly Raised[],
): string[] {
  const { details = {}, withheld, verdict = "partial", reasons = [], durationMs } = step;
  const record = recordCell(verdict, reasons);
  const facts = {
    Agent: step.subagent ? `${step.agent}, subagent ${step.subagent}` : step.agent,
    Person: step.person,
    Machine: step.machine,
    Time: `${step.time}${durationMs === undefined ? "" : `, for ${Math.round(durationMs)} ms`}`,
    Tool: step.name,
    Result: step.result ?? step.state,
    Folder: details.cwd,
    Branch: details.branch,
    Action: step.actionId,
    Session: step.sessionId,
    Details: withheld ?? (details.cut ? "cut short, since they were too long" : step.details ? undefined : "none kept"),
  };
  return [
    paint("bold", plain(step.summary)),
    ...sentencesOn(step),
    ...Object.entries(facts).flatMap(([label, text]) => (text ? `  ${label.padEnd(8)} ${plain(text)}` : [])),
    `  Risk     ${riskText(alerts)}`,
    `  Record   ${paint(record.style, record.text)}`,
    ...section("Command", details.command?.split("\n") ?? []),
    ...section(
      "Files",
      details.files?.map(
        ({ access, path, source }) => `${access.padEnd(6)} ${path}${source === "observed" ? " (observed)" : ""}`,
      ) ?? [],
    ),
    ...section("Hosts", details.hosts?.map(({ host }) => host) ?? []),
  ];
}

function turnLines({ time, prompt, steps, usage }: Turn, withUsage: boolean, cited: ReadonlySet<string>): string[] {
  const said = prompt ? (prompt.text ?? `(a prompt, ${prompt.withheld ?? "empty"})`).trim().split(/\r?\n/) : [];
  const more = said.length - promptLines;
  const shown = more > 1 ? [...said.slice(0, promptLines), `(${more} more lines, which --json gives)`] : said;
  return [
    "",
    ...shown.map((line, place) => `${place === 0 ? clock(time) : " ".repeat(8)}  ${paint("bold", `> ${plain(line)}`)}`),
    ...steps.flatMap((step) => stepLines(step, 1, cited)),
    ...(withUsage && usage.calls > 0 ? [paint("dim", `${" ".repeat(12)}${usageText(usage)}`)] : []),
  ];
}

/** A step that was denied, or is among those that an alert has `cited`, shows its command too. */
export function stepLines(step: StoryStep, depth: number, cited: ReadonlySet<string>): string[] {
  const { type, time, summary, result, explanation, actionId, state, verdict, reasons = [] } = step;
  const indent = "  ".repeat(depth);
  const given = state === "denied" || cited.has(actionId ?? "") ? step.details?.command : undefined;
  const command = given && given !== summary ? [plain(`$ ${clipped(given, commandWidth)}`)] : [];
  const id = step.alert?.id ?? actionId;
  const isDoubted = verdict === "fail_closed" || reasons.includes("input_changed");
  const label = { action: "", gap: "Gap: ", alert: `${riskSign} Alert: ` }[type];
  const text = plain(
    `${label}${summary}${result ? `, ${result}` : ""}${isDoubted && verdict ? `, record ${recordText(verdict, reasons)}` : ""}`,
  );
  const own: Style | undefined = state === "denied" || isDoubted ? "red" : explanation ? "yellow" : undefined;
  const style = step.alert ? riskStyles[step.alert.severity] : own;
  return [
    `${clock(time)}  ${indent}${style ? paint(style, text) : text}${id ? `  ${paint("dim", shortId(id))}` : ""}`,
    ...[...command, ...sentencesOn(step)].map((sentence) => `${" ".repeat(12)}${indent}${sentence}`),
    ...step.steps.flatMap((inner) => stepLines(inner, depth + 1, cited)),
  ];
}

function sentencesOn({ explanation, approvedBy }: StoryStep): string[] {
  return [explanation, approvedBy && `Approved by ${approvedBy.join(", ")}.`].flatMap((text) =>
    text ? plain(text) : [],
  );
}

function usageText({ calls, inputTokens, outputTokens, cacheReadTokens, costUsd }: Usage): string {
  const number = (count: number | null): string => (count ?? 0).toLocaleString("en-US");
  const cached = cacheReadTokens ? ` (${number(cacheReadTokens)} from the cache)` : "";
  const tokens = `${number(inputTokens)} tokens in${cached} and ${number(outputTokens)} out`;
  const cost = costUsd === null ? "cost unknown" : dollars(costUsd);
  return `${cost}: ${counted(calls, "model call")}, ${inputTokens === null ? "tokens unknown" : tokens}`;
}

function section(heading: string, items: readonly string[]): string[] {
  return items.length > 0 ? ["", paint("bold", heading), ...items.map((item) => `  ${plain(item)}`)] : [];
}

function clock(time: string): string {
  return time.slice(11, 19);
}
