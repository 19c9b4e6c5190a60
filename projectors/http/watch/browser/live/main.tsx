// Watch: the live view at the bridge's root.
import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { LedgerError } from "../../../../../proto/errors.js";
import { plural } from "../shared/format.js";
import { useKeys } from "../shared/keys.js";
import { Empty, Notice } from "../shared/marks.js";
import { TopBar } from "../shared/top-bar.js";
import { Actions } from "./actions.js";
import { Activity } from "./activity.js";
import { linked, takeLink } from "./bridge.js";
import { Health } from "./health.js";
import { linkTo, usePlace } from "./place.js";
import { Pulse, useLogSize } from "./pulse.js";
import { Sessions } from "./sessions.js";
import { SqlBox } from "./sql-box.js";

const views = [
  { name: "actions", title: "Actions", View: Actions },
  { name: "sessions", title: "Sessions", View: Sessions },
  { name: "activity", title: "Activity", View: Activity },
  { name: "health", title: "Health", View: Health },
  { name: "sql", title: "SQL", View: SqlBox },
] as const;

const shortcuts = [
  ["1 2 3 4 5", "Go to a view"],
  ["p", "Pause or resume"],
] as const;

function Watch(): VNode {
  const { view, settings } = usePlace();
  const { size, error } = useLogSize();
  const [paused, setPaused] = useState(false);
  const { name, title, View } = views.find((one) => one.name === view) ?? views[0];
  useKeys({
    ...Object.fromEntries(views.map((one, place) => [place + 1, () => location.assign(linkTo(one.name))])),
    p: () => setPaused(!paused),
  });
  useEffect(() => {
    document.title = `${title} · Watch`;
  }, [title]);
  if (error?.status === 401 || error?.status === 403) return <SignIn error={error} />;
  const [tone, status] = error ? ["bad", "Offline"] : paused ? ["warn", "Paused"] : ["good", "Live"];
  return (
    <Pulse.Provider value={{ size: size ?? 0, paused: paused || error !== undefined }}>
      <TopBar shortcuts={shortcuts}>
        <nav class="views" aria-label="Views">
          {views.map((one) => (
            <a key={one.name} href={linkTo(one.name)} aria-current={one.name === name}>
              {one.title}
            </a>
          ))}
        </nav>
        <button type="button" class="status" title="Pause or resume" onClick={() => setPaused(!paused)}>
          <span class={`dot ${tone}`} /> {status}
          <span class="muted wide">{size !== undefined && plural(size, "entry", "entries")}</span>
        </button>
      </TopBar>
      <main>
        {error && <Notice tone="bad">{error.message} This page reconnects by itself.</Notice>}
        {size !== undefined && <View settings={settings} />}
      </main>
    </Pulse.Provider>
  );
}

function SignIn({ error }: { error: LedgerError }): VNode {
  const ended = { lease_expired: "This link has expired", lease_revoked: "This link was revoked" };
  const [, title = "This link does not open this ledger"] =
    Object.entries(ended).find(([code]) => code === error.code) ?? [];
  return (
    <>
      <TopBar />
      <main class="sign-in">
        <div class="card">
          <Empty title={linked("lease") ? title : "Sign in to Watch"} command="ledger watch">
            Run this where the ledger lives, and open the link that it prints.
          </Empty>
        </div>
      </main>
    </>
  );
}

takeLink();
render(<Watch />, document.getElementById("page") ?? document.body);
