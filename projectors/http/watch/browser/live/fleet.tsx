import type { VNode } from "preact";
import { stateText } from "../../../../../ledger/readable/marks.js";
import type { FleetHook, FleetMachine } from "../../../../../ledger/team/fleet.js";
import { describeSpan } from "../../../../../proto/time.js";
import { Search } from "../shared/fields.js";
import { count, plural, visible, words } from "../shared/format.js";
import { Badge, Empty, Notice, toneOf } from "../shared/marks.js";
import { folded } from "../shared/search.js";
import { get } from "./bridge.js";
import { adjust, linkTo, type Settings } from "./place.js";
import { type Live, useLive } from "./pulse.js";

/** In the order in which they are listed. */
const states = { attention: "Need attention", silent: "Silent", ok: "In order", revoked: "Revoked" } as const;
const pageRows = 100;

/** A machine's last sign of life is not in the log, so this asks again even while the log stands still. */
export function useFleet(everyMillis: number): Live<{ machines: FleetMachine[]; withheld: boolean }> {
  return useLive("", everyMillis, (signal) => get("/api/v1/fleet", signal), everyMillis);
}

export function Fleet({ settings }: { settings: Settings }): VNode {
  const { data, problem } = useFleet(2000);
  const { search = "", state } = settings;
  const skip = /^\d{1,9}$/.test(settings.skip ?? "") ? Number(settings.skip) : 0;
  const machines = data?.machines ?? [];
  const rank = (machine: FleetMachine): number => Object.keys(states).indexOf(machine.state);
  const found = machines
    .filter((machine) => (state || machine.state) === machine.state && searchable(machine).includes(folded(search)))
    .sort((left, right) => rank(left) - rank(right) || (left.person ?? "").localeCompare(right.person ?? ""));
  return (
    <>
      <div class="totals states">
        {Object.entries(states).map(([code, title]) => {
          const total = machines.filter((machine) => machine.state === code).length;
          return (
            <a
              key={code}
              class={`card ${total > 0 ? toneOf(code) : ""}`}
              aria-current={code === state}
              href={linkTo("fleet", { search, state: code === state ? "" : code })}
            >
              <span class="muted">{title}</span>
              <strong>{data ? count(total) : "–"}</strong>
            </a>
          );
        })}
      </div>
      <section class="card" aria-label="Machines">
        <header>
          <Search
            placeholder="Search people, machines, projects and problems"
            value={search}
            onChange={(text) => adjust({ search: text, skip: "" })}
          />
        </header>
        {problem && <Notice tone="bad">{problem}</Notice>}
        {data?.withheld && (
          <p class="muted">
            Names are details. An auditor sees them, and so does a link from <code>ledger watch --with-details</code>.
          </p>
        )}
        {!data && !problem && <p class="empty muted">Loading…</p>}
        {data?.machines.length === 0 && (
          <Empty title="No machine has joined" command="ledger invite --person EMAIL">
            Run this on the server for each person, once <code>ledger team init --url URL</code> has opened it.
          </Empty>
        )}
        {machines.length > 0 && found.length === 0 && (
          <Empty title="No machine matches">
            <a href={linkTo("fleet")}>Clear the filters</a>
          </Empty>
        )}
        <ol class="fleet">
          {found.slice(skip, skip + pageRows).map((machine) => (
            <MachineRow key={machine.id} {...machine} withheld={data?.withheld} />
          ))}
        </ol>
        {found.length > 0 && (
          <footer>
            {plural(found.length, "machine")}. Versions, policies and hooks are as each machine last reported them.
            {skip > 0 && (
              <a href={linkTo("fleet", { ...settings, skip: String(Math.max(0, skip - pageRows)) })}>Previous</a>
            )}
            {skip + pageRows < found.length && (
              <a href={linkTo("fleet", { ...settings, skip: String(skip + pageRows) })}>Next</a>
            )}
          </footer>
        )}
      </section>
    </>
  );
}

function searchable({ id, person, name, version, ci, reasons, hooks }: FleetMachine): string {
  const ofHooks = hooks.flatMap(({ provider, project, mode }) => [provider, project, mode]);
  return folded([id, person, name, version, ci?.repository, ...reasons, ...ofHooks].join(" "));
}

function MachineRow(machine: FleetMachine & { withheld: boolean | undefined }): VNode {
  const {
    id,
    person,
    personId,
    name,
    state,
    lastSeenAt,
    version,
    policyDigest,
    policyCurrent,
    ci,
    unsent,
    hooks,
    problems,
  } = machine;
  const policy = policyDigest === null ? "none" : policyCurrent ? "current" : "outdated";
  return (
    <li>
      <Badge code={state} />
      <div class="who">
        <a href={linkTo("sessions", { machine: id })} title="Its sessions">
          <bdi>{visible(person ?? personId)}</bdi>
        </a>
        <small>
          <bdi>{visible(name ?? id)}</bdi>
          {person === null && !machine.withheld && <span>The name is erased, or the vault is locked</span>}
          {ci && (
            <bdi>{visible([ci.provider, ci.repository, ci.run && `run ${ci.run}`].filter(Boolean).join(" "))}</bdi>
          )}
        </small>
      </div>
      <dl>
        <Fact name="Last seen">
          <time title={lastSeenAt}>{`${describeSpan(Math.max(0, Date.now() - Date.parse(lastSeenAt)))} ago`}</time>
        </Fact>
        <Fact name="Version">{visible(version ?? "unknown")}</Fact>
        <Fact name="Policy" tone={policyCurrent || state === "revoked" ? "" : "warn"}>
          <span title={policyDigest ?? ""}>{policy}</span>
        </Fact>
        <Fact name="Unsent" tone={unsent > 0 ? "warn" : ""}>
          {count(unsent)}
        </Fact>
      </dl>
      <ul class="hooks">
        {hooks.length === 0 && <li class="muted">No hook is installed</li>}
        {hooks.map((hook) => (
          <Hook key={hook.id} {...hook} isHeard={state === "ok" || state === "attention"} />
        ))}
      </ul>
      {problems.map(({ detail, remedy }, place) => (
        <Notice key={place} tone={state === "attention" ? "bad" : "quiet"}>
          {`${detail.charAt(0).toUpperCase()}${detail.slice(1)}. ${remedy}`}
        </Notice>
      ))}
    </li>
  );
}

function Fact({ name, tone = "", children }: { name: string; tone?: string; children: VNode | string }): VNode {
  return (
    <div class={tone}>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

/** A hook that was sound when its machine was last heard may be anything by now, so it is not shown in green. */
function Hook({ provider, mode, scope, project, state, reasons, isHeard }: FleetHook & { isHeard: boolean }): VNode {
  const tone = state === "not_installed" ? "bad" : toneOf(state);
  const where = scope === "project" ? `in ${project ?? "a project"}` : scope === "user" ? "in every project" : scope;
  return (
    <li>
      <span class={`dot ${tone === "good" && !isHeard ? "idle" : tone}`} />
      <span>
        {provider}{" "}
        <bdi class="muted">
          {visible(`${mode}, ${where}: ${reasons.length > 0 ? words(reasons.join(", ")) : stateText(state)}`)}
        </bdi>
      </span>
    </li>
  );
}
