import type { VNode } from "preact";
import { useContext, useLayoutEffect } from "preact/hooks";
import { recordWords } from "../../../../../ledger/readable/marks.js";
import { Findings } from "../shared/action-detail.js";
import { Vault } from "../shared/content.js";
import { plural, visible } from "../shared/format.js";
import { Card, Empty, Notice } from "../shared/marks.js";
import { StoryPage } from "../shared/story.js";
import { ActionPanel } from "./action-panel.js";
import { adjust, linkTo, type Settings } from "./place.js";
import { useLive } from "./pulse.js";
import { type ProvedSession, proveSession } from "./session-proving.js";
import { useWho } from "./who.js";

export function SessionPage({ id, settings: { open, of } }: { id: string; settings: Settings }): VNode {
  useLayoutEffect(() => scrollTo(0, 0), []);
  const { data, problem } = useLive<ProvedSession>(id, 1000, (signal, _, earlier) => proveSession(id, signal, earlier));
  const mayRead = useContext(Vault).mayRead("details");
  const trouble = problem && <Notice tone="bad">{problem}</Notice>;
  if (!data) return trouble || <p class="empty muted">Checking the session's proofs…</p>;
  const { told, findings, known } = data;
  if (findings.length > 0) {
    return (
      <Card title={`Record ${recordWords.fail_closed}`} about="A proof does not hold, so none of this session is shown">
        <Findings findings={findings} />
      </Card>
    );
  }
  if (!told) {
    return (
      <Empty title="The log has no such session">
        <a href={linkTo("sessions")}>See all sessions</a>
      </Empty>
    );
  }
  return (
    <>
      {trouble}
      {!mayRead && [...known.values()].some(({ part }) => part) && <DetailsHint />}
      <StoryPage
        {...told}
        chosen={open ? { actionId: open, agent: of ?? "" } : undefined}
        onChoose={(action) => adjust({ open: action?.actionId, of: action?.agent })}
        panel={open && <ActionPanel key={`${of} ${open}`} actionId={open} agent={of} />}
        links={<a href={linkTo("actions", { session: told.story.sessionId })}>List its actions</a>}
      >
        <p>
          This browser proved {plural(known.size, "entry", "entries")}. It relies on the server to send them all. For a
          signed statement: <code>ledger export --session {visible(told.story.sessionId)} --out session.bundle</code>
        </p>
      </StoryPage>
    </>
  );
}

export function DetailsHint(): VNode {
  if (useWho())
    return <Notice tone="quiet">Your role shows no prompts, commands or files. An auditor sees those.</Notice>;
  return (
    <Notice tone="quiet">
      This link shows no prompts, commands or files. For one that does, run <code>ledger watch --with-details</code>
    </Notice>
  );
}
