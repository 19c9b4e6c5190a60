// The inbox of alerts.
import type { VNode } from "preact";
import { severities } from "../../../../../ledger/alerts/alert.js";
import type { DestinationView } from "../../../../alerts/notify/destinations.js";
import { type AlertFilters, type AlertRow, alertsQuery } from "../../../../alerts/query.js";
import { Choice } from "../shared/fields.js";
import { count, moment, plural, visible } from "../shared/format.js";
import { useMachineName } from "../shared/machines.js";
import { Empty, Notice, RiskMark } from "../shared/marks.js";
import { Acknowledge, AlertPage } from "./alerts-page.js";
import { get, sql } from "./bridge.js";
import { adjust, linkTo, type Settings } from "./place.js";
import { type Live, useLive } from "./pulse.js";

const pageRows = 50;

function useAlerts(filters: AlertFilters): Live<AlertRow[]> {
  return useLive(JSON.stringify(filters), 500, async (signal) => {
    const query = alertsQuery(filters);
    return (await sql<AlertRow>(signal, query.sql, query.parameters)).rows;
  });
}

/** Whether any alert above `low` is open, for the mark in the top bar. */
export function useHasOpenAlerts(): boolean {
  return (useAlerts({ state: "open", minSeverity: "medium", limit: 1 }).data?.length ?? 0) > 0;
}

/** A failure to deliver is not in the log, so this asks again even while the log stands still. */
export function FailingDestinations(): VNode {
  const load = (signal: AbortSignal) => get<{ destinations: DestinationView[] }>("/watch/destinations", signal);
  const failing = useLive("", 3000, load, 3000).data?.destinations.filter(({ problem }) => problem) ?? [];
  return (
    <>
      {failing.map(({ id, type, problem, failingSince }) => (
        <Notice key={id} tone="bad">
          {`Notifications to ${id} (${type}) are failing${failingSince ? ` since ${moment(failingSince)}` : ""}: ${problem}. They wait, and are sent again. On the ledger's own machine, "ledger notify test" tries it now.`}
        </Notice>
      ))}
    </>
  );
}

export function Alerts({ settings }: { settings: Settings }): VNode {
  const { id, state = "open", severity, rule } = settings;
  const offset = /^\d{1,9}$/.test(settings.skip ?? "") ? Number(settings.skip) : 0;
  const minSeverity = severities.find((one) => one === severity);
  const { data, problem } = useAlerts(
    id
      ? { id, limit: 1 }
      : { state: state === "any" ? undefined : state, minSeverity, rule, limit: pageRows + 1, offset },
  );
  const trouble = problem && <Notice tone="bad">{problem}</Notice>;
  if (id && data?.[0]) return <AlertPage alert={data[0]} settings={settings} />;
  if (!data && id) return trouble || <p class="empty muted">Loading…</p>;
  const rows = data?.slice(0, pageRows) ?? [];
  const field = (name: string) => ({
    value: settings[name] ?? "",
    onChange: (value: string) => adjust({ [name]: value, skip: "" }),
  });
  const turn = (label: string, skip: number): VNode => (
    <a href={linkTo("alerts", { ...settings, skip: skip > 0 ? String(skip) : "" })}>{label}</a>
  );
  return (
    <section class="card" aria-label="Alerts">
      <header>
        <h2>Alerts</h2>
        <Choice label="State" any="Open" codes={["acknowledged", "any"]} {...field("state")} />
        <Choice label="Least severity" any="Any severity" codes={severities} {...field("severity")} />
        <Choice label="Rule" exact codes={rows.map((alert) => alert.rule)} {...field("rule")} />
      </header>
      {trouble}
      {!data && !problem && <p class="empty muted">Loading…</p>}
      {data?.length === 0 && (
        <Empty
          title={
            id
              ? "The log has no such alert"
              : state === "open" && !severity && !rule
                ? "No alert is open"
                : "No alert matches"
          }
        >
          <a href={linkTo("alerts", { state: "any" })}>See every alert</a>
        </Empty>
      )}
      <ol class="alerts">
        {rows.map((alert) => (
          <Row key={alert.id} alert={alert} />
        ))}
      </ol>
      {rows.length > 0 && (
        <footer>
          Alerts {count(offset + 1)}–{count(offset + rows.length)}, the most recently raised first
          {offset > 0 && turn("Newer", offset - pageRows)}
          {rows.length < (data?.length ?? 0) && turn("Older", offset + pageRows)}
        </footer>
      )}
    </section>
  );
}

function Row({ alert }: { alert: AlertRow }): VNode {
  const machineName = useMachineName();
  return (
    <li>
      <RiskMark risk={alert.severity} />
      <a href={linkTo("alerts", { id: alert.id })}>
        <bdi>{visible(alert.explanation)}</bdi>
        <small>
          <code>{visible(alert.rule)}</code>
          {alert.machineId && <bdi>{machineName(alert.machineId)}</bdi>}
          <span>{alert.agent}</span>
          <time title={alert.lastRaisedAt}>{moment(alert.lastRaisedAt)}</time>
          {alert.count > 1 && <span>{plural(alert.count, "time")}</span>}
        </small>
      </a>
      <Acknowledge alert={alert} />
    </li>
  );
}
