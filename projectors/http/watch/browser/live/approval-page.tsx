// One approval: all that will run, whose it is, what led there, and the two answers.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import {
  type ApprovalView,
  type EarlierStep,
  fieldsOf,
  isOpen,
  type Preview,
  spelledOut,
  whyAsked,
} from "../../../../../ledger/approvals/view.js";
import type { Vote } from "../../../../../ledger/state/approvals.js";
import { messageOf } from "../../../../../proto/errors.js";
import { describeSpan } from "../../../../../proto/time.js";
import { moment } from "../shared/format.js";
import { Card, Icon, Notice, type Tone } from "../shared/marks.js";
import { call, get } from "./bridge.js";
import { linkTo } from "./place.js";
import { useLive } from "./pulse.js";
import { SignInWays } from "./sign-in.js";
import { useWho } from "./who.js";

const tones: Record<ApprovalView["state"], Tone> = {
  pending: "warn",
  approved: "good",
  used: "good",
  rejected: "bad",
  expired: "quiet",
};

export function ApprovalPage({ id }: { id: string }): VNode {
  const path = `/api/v1/approvals/${encodeURIComponent(id)}`;
  const { data: view, problem } = useLive<ApprovalView>(id, 500, (signal) => get(path, signal), 5000);
  return (
    <>
      <a href={linkTo("approvals")}>← All approvals</a>
      {problem && <Notice tone="bad">{problem}</Notice>}
      {!view && !problem && <p class="empty muted">Loading…</p>}
      {view && (
        <>
          <section class="card approval" aria-label="Approval">
            <header>
              <h2>
                <Spelled text={`${view.agent} asks to use ${view.tool}`} />
              </h2>
              <StateBadge {...view} />
            </header>
            <div class="padded">
              {view.preview ? (
                <Input {...view.preview} />
              ) : (
                <Notice tone="warn">{`The input cannot be shown: ${view.previewProblem}`}</Notice>
              )}
              <Facts {...view} />
            </div>
          </section>
          {view.steps?.length ? <LeadUp steps={view.steps} sessionId={view.sessionId} /> : null}
          {isOpen(view.state) && <Answers view={view} path={path} />}
        </>
      )}
    </>
  );
}

export function askerOf({ agent, person, personId, machine, machineName }: ApprovalView): string {
  return machine ? `${person ?? personId}, with ${agent} on ${machineName ?? machine}` : agent;
}

export function StateBadge({ state, waitingUntil }: ApprovalView): VNode {
  const label = state === "used" ? "approved and used" : state === "pending" && waitingUntil ? "waiting" : state;
  return (
    <span class={`badge ${tones[state]}`}>
      <Icon name={tones[state]} />
      {label}
    </span>
  );
}

export function Spelled({ text }: { text: string }): VNode {
  return <>{spelledOut(text)}</>;
}

/** Nothing here scrolls or is cut short, so the answers lie past the last line of the input. */
function Input(preview: Preview): VNode {
  const { command } = preview;
  const fields = [...(command === undefined ? [] : [["command", command]]), ...fieldsOf(preview)];
  return (
    <>
      {fields.map(([name = "", text = ""], place) => (
        <div key={place} class="field">
          <h3>
            <Spelled text={name} />
          </h3>
          <pre>
            <Spelled text={text} />
          </pre>
        </div>
      ))}
    </>
  );
}

function Facts(view: ApprovalView): VNode {
  const { preview, approvedBy, rejectedBy, quorum, state, waitingUntil, expiresAt, usedBy, actionId, agent } = view;
  const left = (time: string): string => describeSpan(Math.max(0, Date.parse(time) - Date.now()));
  const facts = {
    Folder: preview?.cwd,
    "Asked by": askerOf(view),
    Why: whyAsked(view),
    Asked: moment(view.requestedAt),
    Waiting: waitingUntil
      ? `for ${left(waitingUntil)} more`
      : isOpen(state) && `Not since its first try. An approval lets one retry through, within ${left(expiresAt)}.`,
    Needs: quorum > 1 && `${quorum} approvals, and has ${approvedBy.length}`,
    "Approved by": approvedBy.join(", "),
    "Rejected by": rejectedBy.join(", "),
  };
  return (
    <dl>
      {Object.entries(facts).flatMap(([label, text]) =>
        text
          ? [
              <dt key={label}>{label}</dt>,
              <dd key={`${label} text`}>
                <Spelled text={text} />
              </dd>,
            ]
          : [],
      )}
      <dt>Action</dt>
      <dd>
        <a href={linkTo("actions", { open: usedBy ?? actionId, of: agent })}>
          <Spelled text={usedBy ?? actionId} />
        </a>
      </dd>
    </dl>
  );
}

function LeadUp({ steps, sessionId }: { steps: readonly EarlierStep[]; sessionId: string | undefined }): VNode {
  return (
    <Card title="What led here" about={<a href={linkTo("sessions", { id: sessionId })}>The whole session</a>}>
      <ol class="lead-up">
        {steps.map(({ type, time, summary, result }, place) => (
          <li key={place} class={type === "prompt" ? "said" : type === "alert" || result === "denied" ? "bad" : ""}>
            <time title={time}>{moment(time, "time")}</time>
            <bdi>
              <Spelled
                text={`${type === "alert" ? "Alert: " : type === "gap" ? "Gap: " : ""}${summary}${result ? `, ${result}` : ""}`}
              />
            </bdi>
          </li>
        ))}
      </ol>
    </Card>
  );
}

function Answers({ view, path }: { view: ApprovalView; path: string }): VNode {
  const { cannotApprove, cannotReject, previewId } = view;
  const who = useWho();
  const [{ given = view.ownVote, isSending, problem }, setState] = useState<{
    given?: Vote;
    isSending?: boolean;
    problem?: string;
  }>({});
  const send = (vote: Vote): void => {
    setState({ isSending: true });
    call(`${path}/votes`, undefined, { vote, previewId }).then(
      () => setState({ given: vote }),
      (error: unknown) => setState({ problem: messageOf(error) }),
    );
  };
  const refusal = problem ?? (given ? undefined : cannotApprove);
  return (
    <section class="answers" aria-label="Your answer">
      {refusal && (
        <Notice tone={problem ? "bad" : "quiet"}>{`${refusal.charAt(0).toUpperCase()}${refusal.slice(1)}`}</Notice>
      )}
      {given && (
        <Notice
          tone={given === "approve" ? "good" : "bad"}
        >{`You have ${given === "approve" ? "approved" : "rejected"} this call.`}</Notice>
      )}
      {!who && <SignInWays command="ledger watch --sign-in" />}
      {!cannotReject && given !== "reject" && (
        <button type="button" class="refuse" disabled={isSending} onClick={() => send("reject")}>
          Reject
        </button>
      )}
      {!cannotApprove && !given && (
        <button type="button" class="primary" disabled={isSending} onClick={() => send("approve")}>
          Approve
        </button>
      )}
    </section>
  );
}
