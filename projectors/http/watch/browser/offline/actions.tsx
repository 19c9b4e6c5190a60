import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ActionDetail, Panel } from "../shared/action-detail.js";
import { ActionList, type Chosen } from "../shared/action-list.js";
import { RecordChoice, Search } from "../shared/fields.js";
import { count, plural } from "../shared/format.js";
import { Empty } from "../shared/marks.js";
import { Timeline } from "../shared/timeline.js";
import type { Examiner } from "./examiner.js";
import { type Answer, rowsAtOnce } from "./messages.js";

export function Actions({ examiner, looseCount }: { examiner: Examiner; looseCount: number }): VNode {
  const [filter, setFilter] = useState({ text: "", verdict: "", start: 0 });
  const [{ rows, total }, setListed] = useState<Answer<"list">>({ rows: [], total: -1 });
  const [shown, setShown] = useState<Answer<"action"> | Answer<"loose">>();
  const action = Array.isArray(shown) ? undefined : shown;
  const [isAsked, setAsked] = useState(true);
  const choose = async (chosen: Chosen | undefined, asked = true): Promise<void> => {
    const answer = chosen && (await examiner.ask("action", chosen));
    setAsked(asked);
    setShown(answer);
  };
  useEffect(() => {
    void examiner.ask("list", filter).then((listed) => {
      // At first, show a timeline wherever it covers nothing.
      if (total < 0 && innerWidth >= 1000) void choose(listed.rows[0], false);
      setListed(listed);
    });
  }, [filter]);
  const turn = (pages: number) => (): void => setFilter({ ...filter, start: filter.start + pages * rowsAtOnce });
  const end = filter.start + rows.length;
  return (
    <div class="split">
      <section class="card">
        <header>
          <Search
            placeholder="Search names, commands, agents, causes and ids"
            value={filter.text}
            onChange={(text) => setFilter({ ...filter, text, start: 0 })}
          />
          <RecordChoice value={filter.verdict} onChange={(verdict) => setFilter({ ...filter, verdict, start: 0 })} />
        </header>
        <ActionList rows={rows} chosen={action && { ...action, agent: action.agent ?? "" }} onChoose={choose} />
        {total === 0 && (
          <Empty title={filter.text || filter.verdict ? "No action matches" : "The bundle holds no action"} />
        )}
        <footer>
          {total > 0 && `${count(filter.start + 1)}–${count(end)} of ${plural(total, "action")}, oldest first`}
          {filter.start > 0 && (
            <button type="button" onClick={turn(-1)}>
              Earlier
            </button>
          )}
          {end < total && (
            <button type="button" onClick={turn(1)}>
              Later
            </button>
          )}
          {looseCount > 0 && (
            <button type="button" onClick={async () => setShown(await examiner.ask("loose", null))}>
              {plural(looseCount, "other entry", "other entries")}
            </button>
          )}
        </footer>
      </section>
      {shown && (
        <Panel
          key={`${action?.agent} ${action?.actionId} ${isAsked}`}
          unasked={!isAsked}
          onClose={() => setShown(undefined)}
        >
          {Array.isArray(shown) ? (
            <>
              <h2>Entries of no action</h2>
              {shown.length < looseCount && <p class="muted">These are the first {count(shown.length)}.</p>}
              <Timeline entries={shown} />
            </>
          ) : (
            <ActionDetail answer={shown} />
          )}
        </Panel>
      )}
    </div>
  );
}
