// One alert, above its session's story with the cited steps marked.
import type { VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import { homeHolder } from "../../../../../ledger/alerts/alert.js";
import { messageOf } from "../../../../../proto/errors.js";
import type { AlertRow } from "../../../../alerts/query.js";
import { moment, plural, visible } from "../shared/format.js";
import { Machines, useMachineName } from "../shared/machines.js";
import { RiskMark } from "../shared/marks.js";
import { Cited } from "../shared/turns.js";
import { call } from "./bridge.js";
import { linkTo, type Settings } from "./place.js";
import { Pulse } from "./pulse.js";
import { SessionPage } from "./session-page.js";

export function AlertPage({ alert, settings }: { alert: AlertRow; settings: Settings }): VNode {
  const { id, rule, severity, explanation, agent, sessionId, machineId, actionIds, count, raisedAt, state } = alert;
  const machineName = useMachineName();
  const mayAcknowledge = useContext(Pulse).scopes.includes("alerts:ack");
  return (
    <>
      <section class="card session" aria-label="Alert">
        <div class="heading">
          <h2>
            <bdi>{visible(explanation)}</bdi>
          </h2>
          <RiskMark risk={severity} />
        </div>
        <p class="byline muted">
          <strong>{visible(rule)}</strong>
          {machineId && <bdi>{machineName(machineId)}</bdi>}
          <span>{agent}</span>
          <time title={raisedAt}>{moment(raisedAt)}</time>
          {count > 1 && <span>{plural(count, "time")}</span>}
          <code>{id}</code>
          {!sessionId &&
            actionIds.slice(0, 16).map((open) => (
              <a key={open} href={linkTo("actions", { open })}>
                {visible(open.slice(0, 12))}
              </a>
            ))}
        </p>
        <p class="byline muted">
          <Acknowledge alert={alert} />
          {state === "open" && !mayAcknowledge && (
            <span>
              This link only reads. To acknowledge it, run <code>ledger alerts ack {id.slice(0, 12)}</code>
            </span>
          )}
          <span>
            For its proof, run this on the ledger's own machine:{" "}
            <code>ledger export --alert {id.slice(0, 12)} --out alert.bundle</code>
          </span>
        </p>
      </section>
      {sessionId && (
        <Cited.Provider value={actionIds}>
          <SessionPage key={sessionId} id={sessionId} settings={settings} />
        </Cited.Provider>
      )}
    </>
  );
}

export function Acknowledge({
  alert: { id, state, acknowledgedBy, acknowledgedAt },
}: {
  alert: AlertRow;
}): VNode | null {
  const { scopes } = useContext(Pulse);
  const email = useContext(Machines).find(({ personId }) => personId === acknowledgedBy)?.person;
  const [problem, setProblem] = useState<string>();
  if (state === "acknowledged") {
    const who = email ?? (acknowledgedBy === homeHolder ? "whoever holds the ledger's home" : acknowledgedBy);
    return (
      <span class="muted" title={acknowledgedAt ?? ""}>
        Acknowledged by <bdi>{visible(who ?? "")}</bdi>
      </span>
    );
  }
  if (!scopes.includes("alerts:ack")) return null;
  const acknowledge = (): Promise<unknown> =>
    call(`/api/v1/alerts/${id}/ack`, undefined, {}).catch((error: unknown) => setProblem(messageOf(error)));
  return (
    <span>
      <button type="button" onClick={acknowledge}>
        Acknowledge
      </button>
      {problem && <small role="alert"> {visible(problem)}</small>}
    </span>
  );
}
