import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import { kinds, phases } from "../../../../../proto/event.js";
import { ActionList } from "../shared/action-list.js";
import { Vault } from "../shared/content.js";
import { Choice, RecordChoice, Search } from "../shared/fields.js";
import { plural, visible } from "../shared/format.js";
import { Empty, Notice } from "../shared/marks.js";
import { filters, loadActions, pageRows } from "./action-pages.js";
import { ActionPanel } from "./action-panel.js";
import { useAgents } from "./agents.js";
import { loadBuckets, periods } from "./buckets.js";
import { Chip } from "./chip.js";
import { NothingYet } from "./nothing-yet.js";
import { adjust, linkTo, type Settings } from "./place.js";
import { useLive } from "./pulse.js";
import { Totals } from "./totals.js";

export function Actions({ settings }: { settings: Settings }): VNode {
  const { open, of, before, session } = settings;
  const values = Object.keys(filters).map((name) => settings[name]);
  const details = useContext(Vault).mayRead("details");
  const page = useLive(JSON.stringify([before, values]), 500, loadActions.bind(null, { settings, details }));
  const day = useLive("", 3000, (signal) => loadBuckets(signal, "24 hours"));
  const rows = page.data?.rows ?? [];
  const agents = useAgents(rows);
  const field = (name: keyof typeof filters) => ({
    value: settings[name] ?? "",
    onChange: (value: string) => adjust({ [name]: value, before: "" }),
  });
  return (
    <>
      <Totals buckets={day.data} period="24 hours" />
      <div class="split">
        <section class="card">
          <header>
            <Search placeholder="Search names, commands, agents, causes and ids" {...field("search")} />
            {session && (
              <Chip
                text={visible(session.slice(0, 12))}
                clears="Show every session"
                onClear={() => field("session").onChange("")}
              />
            )}
            <Choice label="Agent" exact codes={agents} {...field("agent")} />
            <Choice label="Kind" codes={kinds} {...field("kind")} />
            <Choice label="State" codes={phases.filter((phase) => phase !== "note")} {...field("state")} />
            <RecordChoice {...field("verdict")} />
            <Choice label="Period" any="Any time" codes={Object.keys(periods)} {...field("period")} />
          </header>
          {page.problem && <Notice tone="bad">{page.problem}</Notice>}
          <ActionList
            rows={rows}
            chosen={open ? { actionId: open, agent: of ?? "" } : undefined}
            onChoose={(action) => adjust({ open: action?.actionId, of: action?.agent })}
          />
          {!page.data && !page.problem && <p class="empty muted">Loading…</p>}
          {page.data && rows.length === 0 && <NoActions isFiltered={[...values, before].some(Boolean)} />}
          {rows.length > 0 && (
            <footer>
              {plural(rows.length, "action")}, newest first
              {before && <a href={linkTo("actions", { ...settings, before: "" })}>Newest</a>}
              {rows.length === pageRows && (
                <a
                  href={linkTo("actions", { ...settings, before: String(rows.at(-1)?.index) })}
                  onClick={() => scrollTo(0, 0)}
                >
                  Older
                </a>
              )}
            </footer>
          )}
        </section>
        {open && <ActionPanel key={`${of} ${open}`} actionId={open} agent={of} />}
      </div>
    </>
  );
}

function NoActions({ isFiltered }: { isFiltered: boolean }): VNode {
  return isFiltered ? (
    <Empty title="No action matches">
      <a href={linkTo("actions")}>Clear the filters</a>
    </Empty>
  ) : (
    <NothingYet what="action" />
  );
}
