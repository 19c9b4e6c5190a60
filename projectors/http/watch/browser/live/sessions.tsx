import type { VNode } from "preact";
import { dollars, moment, plural, span, visible } from "../shared/format.js";
import { Card, Empty, Notice } from "../shared/marks.js";
import { sql } from "./bridge.js";
import { linkTo } from "./place.js";
import { useLive } from "./pulse.js";

interface Session {
  readonly id: string;
  readonly agent: string;
  readonly project: string | null;
  readonly newest: string | null;
  readonly start: string;
  readonly end: string;
  readonly verified: number;
  readonly partial: number;
  readonly failClosed: number;
  readonly cost: number | null;
}

const shown = 50;
const recentEntries = 100_000;
const activeMillis = 120_000;

/** The `sessions` view judges every session that there ever was. This finds the newest first, and counts only those. */
const newestSessions = (floor: number): string => `
  WITH newest AS (
    SELECT session_id, agent, max(first_log_index) AS last FROM actions
    WHERE first_log_index >= ${floor} AND session_id IS NOT NULL GROUP BY ALL ORDER BY last DESC LIMIT ${shown}
  ), costs AS (
    SELECT session_id, agent, sum(cost_usd) AS cost FROM llm_calls JOIN newest USING (session_id, agent) GROUP BY ALL
  )
  SELECT session_id AS id, agent, last, cost, max(project) AS project, arg_max(name, first_log_index) AS newest,
    min(coalesce(requested_at, recorded_at)) AS start, max(coalesce(requested_at, recorded_at)) AS "end",
    count_if(verdict = 'verified') AS verified, count_if(verdict = 'partial') AS partial,
    count_if(verdict = 'fail_closed') AS "failClosed"
  FROM actions JOIN newest USING (session_id, agent) LEFT JOIN costs USING (session_id, agent)
  GROUP BY ALL ORDER BY last DESC`;

const gapsBySession = `
  SELECT session_id AS id, count(*) AS gaps FROM tool_coverage WHERE gap GROUP BY ALL ORDER BY max(time) DESC LIMIT 1000`;

export function Sessions(): VNode {
  const { data, problem } = useLive("", 2000, (signal, size) =>
    sql<Session>(signal, newestSessions(size - recentEntries)),
  );
  const gaps = useLive("", 15_000, (signal) => sql<{ id: string; gaps: number }>(signal, gapsBySession)).data?.rows;
  return (
    <Card title="Sessions" about={`The ${shown} that acted last`}>
      {problem && <Notice tone="bad">{problem}</Notice>}
      {data?.rows.length === 0 && (
        <Empty title="No recent sessions" command="ledger wrap claude -- claude">
          Each wrapped run is a session, and so is each conversation that a hook sees.
        </Empty>
      )}
      <ol class="sessions">
        {data?.rows.map((session) => (
          <li key={`${session.agent} ${session.id}`}>
            <SessionRow {...session} gaps={gaps && (gaps.find(({ id }) => id === session.id)?.gaps ?? 0)} />
          </li>
        ))}
      </ol>
    </Card>
  );
}

/** It says "all verified" only once the gaps are counted too. */
function SessionRow(session: Session & { gaps: number | undefined }): VNode {
  const { id, agent, project, newest, start, end, verified, partial, failClosed, cost, gaps } = session;
  const isActive = Date.now() - Date.parse(end) < activeMillis;
  return (
    <a href={linkTo("actions", { session: id })}>
      <span class={`dot ${isActive ? "good" : "idle"}`} title={isActive ? "Active" : "Idle"} />
      <span>
        <strong>{agent}</strong> <bdi class="muted">{visible(project ?? "")}</bdi>
        <code>{id.slice(0, 12)}</code>
      </span>
      <span class="wide">
        <time>{moment(start)}</time>
        <small>for {span(Date.parse(end) - Date.parse(start))}</small>
      </span>
      <span class="wide">
        <bdi>{visible(newest ?? "")}</bdi>
        <small>newest, at {moment(end)}</small>
      </span>
      <span>
        {plural(verified + partial + failClosed, "action")}
        <small>
          {failClosed > 0 && <b class="bad">{failClosed} fail closed</b>}
          {partial > 0 && <b class="warn">{partial} partial</b>}
          {gaps ? <b class="warn">{plural(gaps, "coverage gap")}</b> : null}
          {failClosed + partial === 0 && gaps === 0 && <b class="good">all verified</b>}
        </small>
      </span>
      <span class="number">{cost === null ? "" : dollars(cost)}</span>
    </a>
  );
}
