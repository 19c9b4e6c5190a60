import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import type { Severity } from "../../../../../ledger/alerts/alert.js";
import type { Verdict } from "../../../../../ledger/lifecycle/verdict.js";
import { riskOfSession } from "../../../../../ledger/readable/marks.js";
import { sessionsQuery } from "../../../../details/queries.js";
import type { SessionIndexes } from "../../replies.js";
import { Vault } from "../shared/content.js";
import { Choice, RecordChoice, Search } from "../shared/fields.js";
import { count, dollars, moment, plural, span, visible } from "../shared/format.js";
import { useMachineName } from "../shared/machines.js";
import { Empty, Notice, RecordMark, RiskMark } from "../shared/marks.js";
import { useAgents } from "./agents.js";
import { type Answer, get, sql } from "./bridge.js";
import { isPeriod, loadBuckets, periods, startOf } from "./buckets.js";
import { Chip } from "./chip.js";
import { NothingYet } from "./nothing-yet.js";
import { adjust, linkTo, type Settings } from "./place.js";
import { lockedNotice } from "./proving.js";
import { useLive } from "./pulse.js";
import { alertsAbout } from "./risks.js";
import { DetailsHint, SessionPage } from "./session-page.js";
import { Totals } from "./totals.js";

/** A row of `ledger sessions`. */
interface Session {
  readonly sessionId: string;
  readonly agent: string;
  readonly machineId: string | null;
  readonly project: string | null;
  readonly cwd: string | null;
  readonly branch: string | null;
  readonly firstPrompt: string | null;
  readonly startedAt: string;
  readonly endedAt: string;
  readonly durationMs: number;
  readonly actions: number;
  readonly costUsd: number | null;
  readonly filesChanged: number | null;
  readonly denials: number;
  readonly alerts: number;
  readonly gaps: number;
  readonly verdict: Verdict;
  readonly risk?: Severity | undefined;
}

const pageRows = 50;
const activeMillis = 120_000;
const filters = ["search", "agent", "verdict", "period", "machine"] as const;

export function Sessions({ settings }: { settings: Settings }): VNode {
  return settings.id ? (
    <SessionPage key={settings.id} id={settings.id} settings={settings} />
  ) : (
    <SessionList settings={settings} />
  );
}

function SessionList({ settings }: { settings: Settings }): VNode {
  const details = useContext(Vault).mayRead("details");
  const offset = /^\d{1,9}$/.test(settings.skip ?? "") ? Number(settings.skip) : 0;
  const values = filters.map((name) => settings[name]);
  const { data, problem } = useLive(JSON.stringify([offset, values]), 1500, (signal) =>
    loadSessions(signal, settings, offset, details),
  );
  const day = useLive("", 3000, (signal) => loadBuckets(signal, "24 hours"));
  const rows = data?.rows.slice(0, pageRows) ?? [];
  const agents = useAgents(rows);
  const machineName = useMachineName();
  const field = (name: (typeof filters)[number]) => ({
    value: settings[name] ?? "",
    onChange: (value: string) => adjust({ [name]: value, skip: "" }),
  });
  const turn = (label: string, skip: number): VNode => (
    <a href={linkTo("sessions", { ...settings, skip: skip > 0 ? String(skip) : "" })} onClick={() => scrollTo(0, 0)}>
      {label}
    </a>
  );
  return (
    <>
      <Totals buckets={day.data} period="24 hours" />
      {!details && rows.length > 0 && <DetailsHint />}
      <section class="card" aria-label="Sessions">
        <header>
          <Search
            placeholder={details ? "Search prompts, commands, files, hosts and ids" : "Search agents, projects and ids"}
            {...field("search")}
          />
          {settings.machine && (
            <Chip
              text={machineName(settings.machine)}
              clears="Show every machine"
              onClear={() => field("machine").onChange("")}
            />
          )}
          <Choice label="Agent" exact codes={agents} {...field("agent")} />
          <RecordChoice {...field("verdict")} />
          <Choice label="Period" any="Any time" codes={Object.keys(periods)} {...field("period")} />
        </header>
        {problem && <Notice tone="bad">{problem}</Notice>}
        {data?.vaultLocked && <Notice tone="warn">{lockedNotice}</Notice>}
        {!data && !problem && <p class="empty muted">Loading…</p>}
        {data &&
          rows.length === 0 &&
          (offset > 0 || values.some(Boolean) ? <NoMatch /> : <NothingYet what="session" />)}
        <ol class="sessions">
          {rows.map((session) => (
            <li key={session.sessionId}>
              <SessionRow {...session} who={session.machineId && machineName(session.machineId)} />
            </li>
          ))}
        </ol>
        {rows.length > 0 && (
          <footer>
            Sessions {count(offset + 1)}–{count(offset + rows.length)}, the most recently active first
            {offset > 0 && turn("Newer", offset - pageRows)}
            {rows.length < (data?.rows.length ?? 0) && turn("Older", offset + pageRows)}
          </footer>
        )}
      </section>
    </>
  );
}

/** One row more than a page says whether there is another. */
async function loadSessions(
  signal: AbortSignal,
  settings: Settings,
  offset: number,
  details: boolean,
): Promise<Answer<Session>> {
  const { agent, verdict, machine, period = "", search = "" } = settings;
  const since = isPeriod(period) ? new Date(startOf(period)).toISOString() : undefined;
  const ask = async (text: string, details: boolean): Promise<Answer<Session>> => {
    const query = sessionsQuery({
      agent,
      verdict,
      machineId: machine,
      since,
      text,
      details,
      limit: pageRows + 1,
      offset,
    });
    const answer = await sql<Session>(signal, query.sql, query.parameters);
    const sessionIds = answer.rows.flatMap(({ sessionId, alerts }) => (alerts > 0 ? sessionId : []));
    const alerts = await alertsAbout(signal, { sessionIds });
    return { ...answer, rows: answer.rows.map((row) => ({ ...row, risk: riskOfSession(alerts, row.sessionId) })) };
  };
  const answer = await ask(search.trim(), details);
  if (answer.rows.length > 0 || !/^[\w:-][\w.:-]{0,159}$/.test(search.trim())) return answer;
  // The text may be the id that the session's client gave it, which the log knows only by its pseudonym.
  const { sessionId, indexes } = await get<SessionIndexes>(
    `/watch/sessions/${encodeURIComponent(search.trim())}`,
    signal,
  );
  return indexes.length > 0 ? ask(sessionId, details) : answer;
}

function NoMatch(): VNode {
  return (
    <Empty title="No session matches">
      <a href={linkTo("sessions")}>Clear the filters</a>
    </Empty>
  );
}

function SessionRow({ who, ...session }: Session & { who: string | null }): VNode {
  const { sessionId, agent, branch, firstPrompt, startedAt, endedAt, costUsd, filesChanged, denials, alerts, gaps } =
    session;
  const isActive = Date.now() - Date.parse(endedAt) < activeMillis;
  const where = session.cwd ?? session.project;
  return (
    <a href={linkTo("sessions", { id: sessionId })}>
      <span class={`dot ${isActive ? "accent" : "idle"}`} title={isActive ? "Active" : "Idle"} />
      <span class="about">
        <bdi class="title">{visible(firstPrompt?.slice(0, 300) ?? `${agent}${where ? ` in ${where}` : ""}`)}</bdi>
        <small>
          {who && <bdi>{who}</bdi>}
          {firstPrompt !== null && <span>{agent}</span>}
          {firstPrompt !== null && where && <bdi>{visible(where)}</bdi>}
          {branch && <bdi>on {visible(branch)}</bdi>}
          <code>{visible(sessionId.slice(0, 12))}</code>
        </small>
      </span>
      <span class="when">
        <time title={startedAt}>{moment(startedAt)}</time>
        <small>for {span(session.durationMs)}</small>
      </span>
      <span class="work">
        {plural(session.actions, "action")}
        <small>
          {filesChanged ? <span>{plural(filesChanged, "file")} changed</span> : null}
          {denials > 0 && <b class="bad">{count(denials)} denied</b>}
          {alerts > 0 && <b class="bad">{plural(alerts, "alert")}</b>}
          {gaps > 0 && <b class="warn">{plural(gaps, "gap")}</b>}
        </small>
      </span>
      <span class="number">{costUsd === null ? "" : dollars(costUsd)}</span>
      <span class="verdict marks">
        <RiskMark risk={session.risk} />
        <RecordMark verdict={session.verdict} />
      </span>
    </a>
  );
}
