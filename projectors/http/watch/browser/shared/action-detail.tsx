import type { ComponentChildren, VNode } from "preact";
import type { Finding } from "../../../../../ledger/lifecycle/verdict.js";
import type { ActionAnswer } from "../../../../../ledger/verify/report.js";
import type { OpenContent } from "./content.js";
import { visible, words } from "./format.js";
import { Badge, Icon, KindIcon, Notice, toneOf } from "./marks.js";
import { Timeline } from "./timeline.js";

export function Panel({ onClose, children }: { onClose(): void; children: ComponentChildren }): VNode {
  return (
    <aside class="panel card" aria-label="Action">
      <button type="button" class="bare close" aria-label="Close" onClick={onClose}>
        <Icon name="bad" />
      </button>
      {children}
    </aside>
  );
}

interface Props {
  readonly answer: ActionAnswer;
  readonly openContent: OpenContent;
  /** Where a session or another action can be seen, on a page that has such places. */
  linkTo?(filter: Record<string, string>): string;
}

/** An action as this browser judged it, from entries that it proved. */
export function ActionDetail({ answer, openContent, linkTo }: Props): VNode {
  const { actionId, agent, entries, trust } = answer;
  const events = entries.filter(({ phase }) => phase !== "note").map(({ event }) => event);
  const first = (field: "name" | "sessionId" | "parentActionId" | "project"): string | undefined =>
    events.find((event) => event[field])?.[field];
  const linked = (name: string, id: string | undefined): ComponentChildren =>
    id && <code>{linkTo ? <a href={linkTo({ [name]: id })}>{id}</a> : id}</code>;
  const facts = {
    Agent: agent && `${agent}${trust ? ` (${words(trust)})` : ""}`,
    Project: visible(first("project") ?? ""),
    Action: <code>{visible(actionId)}</code>,
    Session: linked("session", first("sessionId")),
    Parent: linked("open", first("parentActionId")),
  };
  return (
    <>
      <h2>
        <KindIcon kind={events[0]?.kind ?? "other"} />
        <bdi>{visible(first("name") ?? actionId)}</bdi>
        <Badge code={answer.verdict} />
      </h2>
      <Findings findings={answer.findings} />
      <dl class="facts">
        {Object.entries(facts).flatMap(([label, value]) =>
          value ? [<dt key={label}>{label}</dt>, <dd key={`${label} value`}>{value}</dd>] : [],
        )}
      </dl>
      <h3>Timeline</h3>
      <Timeline entries={entries} agent={agent} openContent={openContent} />
    </>
  );
}

export function Findings({ findings }: { findings: readonly Finding[] }): VNode {
  return (
    <>
      {findings.map(({ reason, verdict, detail }) => (
        <Notice key={reason} tone={toneOf(verdict)}>
          <code>{reason}</code> {visible(detail)}
        </Notice>
      ))}
    </>
  );
}
