import type { VNode } from "preact";
import { ActionDetail, Findings, Panel } from "../shared/action-detail.js";
import { visible } from "../shared/format.js";
import { Checked, Notice, RecordMark } from "../shared/marks.js";
import { adjust, linkTo } from "./place.js";
import { proveAction } from "./proving.js";
import { useLive } from "./pulse.js";

export function ActionPanel({ actionId, agent }: { actionId: string; agent: string | undefined }): VNode {
  const { data, problem } = useLive("", 1500, (signal) => proveAction(actionId, agent, signal));
  return (
    <Panel onClose={() => adjust({ open: "", of: "" })}>
      {data?.answer ? (
        <>
          <ActionDetail
            answer={data.answer}
            linkTo={({ session, open }) =>
              session ? linkTo("sessions", { id: session }) : linkTo("actions", { open })
            }
          />
          <h3>Checked in this browser</h3>
          <Checked claims={data.checked} />
          <p class="muted small">
            This page relies on the server to send every entry. {data.warnings} For a signed statement:{" "}
            <code>ledger export --action {visible(actionId)} --out action.bundle</code>
          </p>
        </>
      ) : (
        <>
          <h2>{data ? <RecordMark verdict="fail_closed" /> : <span class="muted">Checking…</span>}</h2>
          <Findings findings={data?.findings ?? []} />
        </>
      )}
      {problem && <Notice tone="bad">{problem}</Notice>}
    </Panel>
  );
}
