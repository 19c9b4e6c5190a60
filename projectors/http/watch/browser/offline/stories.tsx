import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ActionDetail, Panel } from "../shared/action-detail.js";
import type { Chosen } from "../shared/action-list.js";
import { count, moment, visible } from "../shared/format.js";
import { StoryPage } from "../shared/story.js";
import type { Examiner } from "./examiner.js";
import { type Answer, sessionsAtOnce } from "./messages.js";

/** The story of a bundle's one session, or a list of its sessions to choose from. */
export function Stories({ examiner, total }: { examiner: Examiner; total: number }): VNode {
  const [place, setPlace] = useState(total === 1 ? 0 : undefined);
  const [listed, setListed] = useState<Answer<"sessions">>([]);
  const more = async (): Promise<void> => setListed([...listed, ...(await examiner.ask("sessions", listed.length))]);
  useEffect(() => void (total > 1 && more()), []);
  if (place !== undefined) {
    const back = total > 1 && (
      <button type="button" class="link" onClick={() => setPlace(undefined)}>
        All sessions
      </button>
    );
    return <OneStory key={place} examiner={examiner} place={place} links={back} />;
  }
  return (
    <section class="card" aria-label="Sessions">
      <ol class="steps chooser">
        {listed.map(({ sessionId, agent, startedAt, prompt }, at) => (
          <li key={sessionId}>
            <button type="button" onClick={() => setPlace(at)}>
              <bdi>{visible(prompt ?? sessionId)}</bdi>
              <span class="muted">
                {agent}, <time>{moment(startedAt)}</time>
              </span>
            </button>
          </li>
        ))}
      </ol>
      {listed.length > 0 && listed.length < total && (
        <footer>
          <button type="button" onClick={more}>
            Show {count(Math.min(sessionsAtOnce, total - listed.length))} more
          </button>
        </footer>
      )}
    </section>
  );
}

function OneStory({ examiner, place, links }: { examiner: Examiner; place: number; links: VNode | false }): VNode {
  const [told, setTold] = useState<Answer<"story">>();
  const [action, setAction] = useState<Answer<"action">>();
  useEffect(() => void examiner.ask("story", place).then(setTold), []);
  const choose = async (chosen: Chosen | undefined): Promise<void> =>
    setAction(chosen && (await examiner.ask("action", chosen)));
  if (!told) return <p class="empty muted">Loading…</p>;
  const panel = action && (
    <Panel key={`${action.agent} ${action.actionId}`} onClose={() => setAction(undefined)}>
      <ActionDetail answer={action} />
    </Panel>
  );
  return (
    <StoryPage
      {...told}
      chosen={action && { ...action, agent: action.agent ?? "" }}
      onChoose={choose}
      panel={panel}
      links={links}
    />
  );
}
