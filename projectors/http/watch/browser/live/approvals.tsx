import type { VNode } from "preact";
import { type ApprovalView, isOpen } from "../../../../../ledger/approvals/view.js";
import { moment, plural } from "../shared/format.js";
import { Card, Empty, Notice } from "../shared/marks.js";
import { ApprovalPage, askerOf, Spelled, StateBadge } from "./approval-page.js";
import { get } from "./bridge.js";
import { linkTo, type Settings } from "./place.js";
import { type Live, useLive } from "./pulse.js";

/** An approval runs out while the log stands still, so these ask again regardless. */
export function useApprovalCounts(): Live<{ pending: number; total: number }> {
  return useLive("", 1000, (signal) => get("/watch/approvals", signal), 10_000);
}

export function Approvals({ settings: { id } }: { settings: Settings }): VNode {
  return <div class="approvals">{id ? <ApprovalPage key={id} id={id} /> : <Inbox />}</div>;
}

function Inbox(): VNode {
  type Listed = { approvals: ApprovalView[]; more: number };
  const open = useLive<Listed>("", 500, (signal) => get("/api/v1/approvals", signal), 5000);
  const all = useLive<Listed>("", 2000, (signal) => get("/api/v1/approvals?all=1", signal));
  const ended = all.data?.approvals.filter(({ state }) => !isOpen(state)) ?? [];
  const { approvals, more = 0 } = open.data ?? {};
  return (
    <>
      <Card title="Open approvals" about={more > 0 && `and ${plural(more, "older one")}`}>
        {open.problem && <Notice tone="bad">{open.problem}</Notice>}
        {!approvals && !open.problem && <p class="empty muted">Loading…</p>}
        {approvals?.length === 0 && (
          <Empty title="Nothing needs an answer">A call appears here when the policy asks for its approval.</Empty>
        )}
        <Rows approvals={approvals ?? []} />
      </Card>
      {ended.length > 0 && (
        <Card title="Earlier">
          <Rows approvals={ended} />
        </Card>
      )}
    </>
  );
}

function Rows({ approvals }: { approvals: readonly ApprovalView[] }): VNode {
  return (
    <ol class="asked">
      {approvals.map((view) => (
        <li key={view.id}>
          <a href={linkTo("approvals", { id: view.id })}>
            <code>
              <Spelled text={view.summary ?? [view.tool, ...view.commands].join(" ")} />
            </code>
            <StateBadge {...view} />
            <small>
              <bdi>
                <Spelled text={askerOf(view)} />
              </bdi>
            </small>
            <time title={view.requestedAt}>{moment(view.requestedAt)}</time>
          </a>
        </li>
      ))}
    </ol>
  );
}
