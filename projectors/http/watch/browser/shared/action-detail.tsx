import type { ComponentChildren, VNode } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import type { Finding } from "../../../../../ledger/lifecycle/verdict.js";
import type { ActionAnswer } from "../../../../../ledger/verify/report.js";
import { useApproverNames } from "./approvers.js";
import { count, visible, words } from "./format.js";
import { useKeys } from "./keys.js";
import { useMachineName } from "./machines.js";
import { Icon, KindIcon, Notice, RecordMark, toneOf } from "./marks.js";
import { Timeline } from "./timeline.js";
import { KeyConfirmed } from "./trust.js";

interface PanelProps {
  onClose(): void;
  /** The page opened it, while the reader may be typing elsewhere. */
  readonly unasked?: boolean;
  readonly children: ComponentChildren;
}

/** It takes the focus when it opens, and hands it back to the row that was open when it closes. */
export function Panel({ onClose, unasked, children }: PanelProps): VNode {
  const panel = useRef<HTMLElement>(null);
  const isConfirmed = useContext(KeyConfirmed);
  useKeys({ Escape: onClose });
  useLayoutEffect(() => {
    const row = panel.current?.parentElement?.querySelector<HTMLElement>("[aria-current=true]");
    const opener = row ?? document.activeElement;
    if (!unasked) {
      row?.scrollIntoView({ block: "nearest" });
      panel.current?.focus({ preventScroll: true });
    }
    // On a narrow page the row is hidden until the panel has gone. By then another panel may have the focus.
    return () =>
      queueMicrotask(() => document.activeElement === document.body && opener instanceof HTMLElement && opener.focus());
  }, []);
  return (
    <aside ref={panel} class="panel card" aria-label="Action" tabIndex={-1}>
      <button type="button" class="bare close" aria-label="Close" onClick={onClose}>
        <Icon name="bad" />
      </button>
      {!isConfirmed && <Notice tone="warn">The key is not confirmed, so anyone could have made this.</Notice>}
      {children}
    </aside>
  );
}

interface Props {
  readonly answer: ActionAnswer;
  /** Where a session or another action can be seen, on a page that has such places. */
  linkTo?(filter: Record<string, string>): string;
}

/** An action as this browser judged it, from entries that it proved. */
export function ActionDetail({ answer, linkTo }: Props): VNode {
  const { actionId, agent, entries, trust } = answer;
  const events = entries.filter(({ phase }) => phase !== "note").map(({ event }) => event);
  const first = (field: "name" | "sessionId" | "parentActionId" | "project"): string | undefined =>
    events.find((event) => event[field])?.[field];
  const linked = (name: string, id: string | undefined): ComponentChildren =>
    id && <code>{linkTo ? <a href={linkTo({ [name]: id })}>{id}</a> : id}</code>;
  const machineName = useMachineName();
  const machine = entries.find((entry) => entry.agent === agent && entry.machine)?.machine;
  const facts = {
    Machine: machine && machineName(machine),
    Agent: agent && `${agent}${trust ? ` (${words(trust)})` : ""}`,
    "Approved by": useApproverNames(answer.approvedBy),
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
        <RecordMark verdict={answer.verdict} />
      </h2>
      <Findings findings={answer.findings} />
      <dl class="facts">
        {Object.entries(facts).flatMap(([label, value]) =>
          value ? [<dt key={label}>{label}</dt>, <dd key={`${label} value`}>{value}</dd>] : [],
        )}
      </dl>
      <h3>Timeline</h3>
      <Timeline entries={entries} agent={agent} />
    </>
  );
}

const shownFindings = 8;

export function Findings({ findings }: { findings: readonly Finding[] }): VNode {
  return (
    <>
      {findings.slice(0, shownFindings).map(({ reason, verdict, detail }, place) => (
        <Notice key={place} tone={toneOf(verdict)}>
          <code>{reason}</code> {visible(detail)}
        </Notice>
      ))}
      {findings.length > shownFindings && <p class="muted">and {count(findings.length - shownFindings)} more</p>}
    </>
  );
}
