// A session's page: who and where, its figures, whether the record is complete, and then what happened.
import type { ComponentChildren, VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Story } from "../../../../../ledger/details/story.js";
import { aboutTheRecord, alertsIn, riskOf } from "../../../../../ledger/readable/marks.js";
import type { Chosen } from "./action-list.js";
import { Search } from "./fields.js";
import { compact, count, dollars, moment, span, visible } from "./format.js";
import { useMachineName } from "./machines.js";
import { Notice, RecordMark, RiskMark, recordTones } from "./marks.js";
import type { Told } from "./told.js";
import { Touched } from "./touched.js";
import { KeyConfirmed } from "./trust.js";
import { Turns } from "./turns.js";

interface Props extends Told {
  readonly chosen: Chosen | undefined;
  onChoose(action: Chosen | undefined): void;
  /** The open action. It takes the place of the files and hosts. */
  readonly panel: ComponentChildren;
  readonly links?: ComponentChildren;
  /** What the page itself has to add to the record's limits. */
  readonly children?: ComponentChildren;
}

export function StoryPage({ story, calls, machine, isWhole, chosen, onChoose, panel, links, children }: Props): VNode {
  const [search, setSearch] = useState("");
  const machineName = useMachineName();
  const isConfirmed = useContext(KeyConfirmed);
  const { agents, cwd, project, branch, startedAt, verdict, statement, limits } = story;
  const prompt = story.turns.find((turn) => turn.prompt?.text)?.prompt?.text;
  return (
    <>
      <section class="card session" aria-label="Session">
        <div class="heading">
          <h2>
            <bdi>{visible(prompt?.slice(0, 400) ?? `A session of ${agents[0]}`)}</bdi>
          </h2>
          <span class="marks">
            <RiskMark risk={riskOf(alertsIn(story))} />
            {isWhole && <RecordMark verdict={verdict} />}
          </span>
        </div>
        <p class="byline muted">
          {machine && (
            <strong>
              <bdi>{machineName(machine)}</bdi>
            </strong>
          )}
          <strong>{agents.join(", ")}</strong>
          {(cwd ?? project) && <bdi>{visible(cwd ?? project ?? "")}</bdi>}
          {branch && <bdi>on {visible(branch)}</bdi>}
          {startedAt && <time title={startedAt}>{moment(startedAt)}</time>}
          <code>{visible(story.sessionId)}</code>
          {links}
        </p>
        <Figures story={story} />
        {isConfirmed || verdict !== "verified" ? (
          <Notice tone={isWhole ? recordTones[verdict] : "quiet"}>
            {isWhole && verdict !== "fail_closed" ? `${statement} ${aboutTheRecord}` : statement}
          </Notice>
        ) : (
          <Notice tone="warn">The key is not confirmed, so anyone could have made this story.</Notice>
        )}
      </section>
      <div class="split beside">
        <section class="card" aria-label="Story">
          <header>
            <Search placeholder="Find a prompt, a command, a file or a host" value={search} onChange={setSearch} />
          </header>
          <Turns story={story} calls={calls} search={search} chosen={chosen} onChoose={onChoose} />
        </section>
        {panel || (
          <div class="stack">
            <Touched story={story} onFind={setSearch} />
            {(limits.length > 0 || children) && (
              <section class="card padded limits" aria-label="Limits">
                <h2>What this record cannot show</h2>
                {limits.map((limit) => (
                  <p key={limit}>{limit}</p>
                ))}
                {children}
              </section>
            )}
          </div>
        )}
      </div>
    </>
  );
}

function Figures({ story }: { story: Story }): VNode {
  const { usage, counts, denials, alerts, gaps } = story;
  const tokens = (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0);
  // With some details withheld, a count of files would be too low.
  const steps = story.turns.flatMap((turn) => turn.steps);
  const knowsFiles = steps.some(({ details }) => details) && !steps.some(({ withheld }) => withheld);
  const figures = [
    ["Lasted", span(story.durationMs)],
    ["Actions", count(counts.verified + counts.partial + counts.fail_closed)],
    ["Cost", usage.costUsd === null ? "–" : dollars(usage.costUsd), tokens > 0 ? `${compact(tokens)} tokens` : ""],
    ["Files changed", knowsFiles ? count(story.files.filter(({ access }) => access !== "read").length) : "–"],
    ["Denied", count(denials), "", denials > 0 ? "bad" : ""],
    ["Alerts", count(alerts), "", alerts > 0 ? "bad" : ""],
    ["Gaps", count(gaps), "", gaps > 0 ? "warn" : ""],
  ];
  return (
    <dl class="figures">
      {figures.map(([name, figure, note, tone]) => (
        <div key={name} class={tone}>
          <dt>{name}</dt>
          <dd>
            {figure} <small class="muted">{note}</small>
          </dd>
        </div>
      ))}
    </dl>
  );
}
