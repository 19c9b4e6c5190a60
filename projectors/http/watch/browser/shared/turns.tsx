// Each prompt of a story, the steps that followed it, and the reply that ended it.
import { createContext, type VNode } from "preact";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { StoryStep, Withheld } from "../../../../../ledger/details/steps.js";
import type { Story, Turn } from "../../../../../ledger/details/story.js";
import { passagesOf } from "../../../../../ledger/readable/passages.js";
import type { Chosen } from "./action-list.js";
import { useApproverNames } from "./approvers.js";
import { type Part, useOpened, Vault } from "./content.js";
import { compact, day, dollars, moment, plural, span, visible } from "./format.js";
import { useKeys } from "./keys.js";
import { Empty, Icon, KindIcon, RecordMark, toneOf } from "./marks.js";
import { Text } from "./passages.js";
import { folded } from "./search.js";
import type { ModelCall } from "./told.js";

interface Choosing {
  readonly chosen: Chosen | undefined;
  onChoose(action: Chosen | undefined): void;
}

/** A step, and how many subagents deep it lies. */
type Placed = readonly [step: StoryStep, depth: number];

/** The actions that the open alert cites. */
export const Cited = createContext<readonly string[]>([]);

const rowsAtOnce = 300;
/** A prompt and its reply take the room of this many steps. */
const turnRows = 6;

const unshownPrompts: Record<Withheld, string> = {
  locked: "A prompt, locked in the vault",
  erased: "A prompt that was erased",
  missing: "A prompt that is missing from the vault",
  tampered: "A prompt that does not match its digest in the log",
  undisclosed: "A prompt that is not disclosed here",
  unreadable: "A prompt in a form that this version cannot read",
};

export function Turns({
  story,
  calls,
  search,
  ...choosing
}: Choosing & { story: Story; calls: readonly ModelCall[]; search: string }): VNode {
  const [limit, setLimit] = useState(rowsAtOnce);
  const found = useMemo(() => matching(story.turns, calls, folded(search)), [story, search]);
  const cited = useContext(Cited);
  // A long session is cut short, but never before the steps of the open alert.
  const rows = found.flatMap(({ steps }) => [...steps.map(([step]) => step.actionId), ...Array<undefined>(turnRows)]);
  let room = Math.max(limit, rows.findLastIndex((id) => id !== undefined && cited.includes(id)) + turnRows);
  const shown = found.flatMap((turn) => {
    if (room <= 0) return [];
    const steps = turn.steps.slice(0, room);
    room -= steps.length + turnRows;
    return { ...turn, steps, isCut: steps.length < turn.steps.length };
  });
  const stepsIn = (turns: typeof found): StoryStep[] => turns.flatMap(({ steps }) => steps.map(([step]) => step));
  const actions = stepsIn(shown).flatMap(({ type, actionId, agent }) =>
    actionId && type !== "alert" ? { actionId, agent } : [],
  );
  const place = actions.findIndex((action) => isChosen(action, choosing));
  const move = (by: number) => (): void => choosing.onChoose(actions[place < 0 ? 0 : place + by] ?? choosing.chosen);
  useKeys({ j: move(1), k: move(-1) });
  if (found.length === 0) return <Empty title={search ? "No step matches" : "This session has no steps"} />;
  return (
    <>
      <ol class="turns">
        {shown.map(({ turn, number, steps, made, isCut }) => (
          <li key={number}>
            {number > 0 && day(turn.time) !== day(story.turns[number - 1]?.time ?? "") && (
              <h3 class="day">{day(turn.time)}</h3>
            )}
            {turn.prompt && <Prompt time={turn.time} {...turn.prompt} />}
            <ol class="steps">
              {steps.map(([step, depth], at) => (
                <li key={`${step.type} ${step.agent} ${step.actionId ?? at} ${step.time}`} style={{ "--depth": depth }}>
                  <Step step={step} {...choosing} />
                </li>
              ))}
            </ol>
            {!search && !isCut && made.length > 0 && <Ending turn={turn} calls={made} {...choosing} />}
          </li>
        ))}
      </ol>
      {(shown.length < found.length || shown.at(-1)?.isCut) && (
        <footer>
          <button type="button" onClick={() => setLimit(limit * 4)}>
            Show more of the {plural(stepsIn(found).length, "step")}
          </button>
        </footer>
      )}
    </>
  );
}

/** The turns that have a text, with the steps that have it. A prompt that has it keeps all its steps. */
function matching(turns: readonly Turn[], calls: readonly ModelCall[], text: string) {
  return turns.flatMap((turn, number) => {
    const all = placed(turn.steps, 0);
    const isWanted = folded(turn.prompt?.text ?? "").includes(text);
    const steps = isWanted ? all : all.filter(([step]) => searchable(step).includes(text));
    const [from, until] = [number === 0 ? "" : turn.time, turns[number + 1]?.time];
    const made = calls.filter(({ time }) => time >= from && (until === undefined || time < until));
    return isWanted || steps.length > 0 ? { turn, number, steps, made } : [];
  });
}

function placed(steps: readonly StoryStep[], depth: number): Placed[] {
  return steps.flatMap((step): Placed[] => [[step, depth], ...placed(step.steps, depth + 1)]);
}

function searchable({ summary, result, explanation, name, actionId, details = {} }: StoryStep): string {
  const { command, files = [], hosts = [] } = details;
  return folded(
    [
      summary,
      result,
      explanation,
      name,
      actionId,
      command,
      ...files.map(({ path }) => path),
      ...hosts.map(({ host }) => host),
    ].join("\n"),
  );
}

function isChosen({ actionId, agent }: Partial<Chosen>, { chosen }: Choosing): boolean {
  return chosen !== undefined && actionId === chosen.actionId && agent === chosen.agent;
}

function Prompt({ time, text, withheld }: { time: string } & NonNullable<Turn["prompt"]>): VNode {
  return (
    <div class="speech prompt">
      <time title={time}>{moment(time, "time")}</time>
      <span class="kind">
        <Icon name="person" />
      </span>
      <div>
        {text === undefined ? (
          <i class="muted">{withheld ? unshownPrompts[withheld] : "A prompt"}</i>
        ) : (
          <Text form="prose" text={text} />
        )}
      </div>
    </div>
  );
}

function Step({ step, ...choosing }: Choosing & { step: StoryStep }): VNode {
  const { type, time, agent, actionId, summary, result, explanation, state = "", verdict, durationMs } = step;
  const approvers = useApproverNames(step.approvedBy);
  const cited = useContext(Cited);
  const isCited = actionId !== undefined && cited.includes(actionId);
  const row = useRef<HTMLButtonElement>(null);
  const isFirstCited = isCited && actionId === cited[0];
  // The page itself scrolls to its top as it opens, so this waits for that.
  useLayoutEffect(() => {
    if (isFirstCited) requestAnimationFrame(() => row.current?.scrollIntoView({ block: "nearest" }));
  }, [isFirstCited]);
  const opens = actionId ?? step.alert?.actionIds.at(-1);
  const isMild = type === "gap" || step.alert?.severity === "low";
  const tone = isMild ? "warn" : type === "alert" ? "bad" : state === "completed" ? "" : toneOf(state);
  return (
    <button
      type="button"
      ref={row}
      class={`${type} ${isCited ? "marked cited bad" : state === "denied" || type !== "action" ? `marked ${tone}` : ""}`}
      disabled={opens === undefined}
      aria-current={type !== "alert" && isChosen(step, choosing)}
      onClick={() => opens && choosing.onChoose({ actionId: opens, agent })}
    >
      <time title={time}>{moment(time, "time")}</time>
      <StepIcon {...step} />
      <span class="what">
        {type !== "action" && <b>{type === "gap" ? "Gap" : "Alert"}</b>}
        {isCited && <b>Cited</b>}
        <code>{visible(summary)}</code>
        {result && <bdi class={`result ${tone}`}>{visible(result)}</bdi>}
        {verdict && verdict !== "verified" && <RecordMark verdict={verdict} reasons={step.reasons} />}
        {explanation && <small>{visible(explanation)}</small>}
        {approvers && <small>{`Approved by ${approvers}.`}</small>}
      </span>
      <span class="took">{durationMs === undefined || state === "denied" ? "" : span(durationMs)}</span>
    </button>
  );
}

/** The most that a step did, so that changes and hosts stand out from reading. */
function StepIcon({ type, kind = "other", details: { command, files = [], hosts = [] } = {} }: StoryStep): VNode {
  const changes = files.some(({ access }) => access !== "read");
  const onlyReads = files.length > 0 && command === undefined;
  const mark = { alert: "risk", gap: "warn", action: undefined } as const;
  const name = mark[type] ?? (hosts.length > 0 ? "host" : changes ? "write" : onlyReads && "read");
  if (!name) return <KindIcon kind={kind} />;
  return (
    <span class={`kind ${name === "read" ? "quiet" : ""}`}>
      <Icon name={name} />
    </span>
  );
}

function Ending({
  turn: { usage },
  calls,
  ...choosing
}: Choosing & { turn: Turn; calls: readonly ModelCall[] }): VNode {
  const [unfolded, setUnfolded] = useState(false);
  const mayRead = useContext(Vault).mayRead("response");
  const reply = calls.at(-1)?.reply;
  const tokens = `${compact(usage.inputTokens ?? 0)} tokens in, ${compact(usage.outputTokens ?? 0)} out`;
  return (
    <>
      {mayRead && reply && <Reply key={reply.index} part={reply} />}
      <details class="calls" onToggle={(event) => setUnfolded(event.currentTarget.open)}>
        <summary class="muted">
          {[
            plural(calls.length, "model call"),
            usage.inputTokens !== null && tokens,
            usage.costUsd !== null && dollars(usage.costUsd),
          ]
            .filter(Boolean)
            .join(" · ")}
        </summary>
        <ol class="steps">
          {(unfolded ? calls : []).map(({ actionId, agent, time, model, costUsd }) => (
            <li key={`${agent} ${actionId}`}>
              <button
                type="button"
                aria-current={isChosen({ actionId, agent }, choosing)}
                onClick={() => choosing.onChoose({ actionId, agent })}
              >
                <time title={time}>{moment(time, "time")}</time>
                <KindIcon kind="llm" />
                <span class="what">
                  <code>{visible(model)}</code>
                </span>
                <span class="took">{costUsd === undefined ? "" : dollars(costUsd)}</span>
              </button>
            </li>
          ))}
        </ol>
      </details>
    </>
  );
}

/** What the model said last. Why there is nothing to show, its call's own panel says. */
function Reply({ part }: { part: Part }): VNode | null {
  const opened = useOpened(part);
  const text = useMemo(() => {
    const passages = opened && "bytes" in opened ? passagesOf("llm", "response", opened.bytes) : [];
    return passages.flatMap(({ label, text }) => (label === "Assistant" ? text : [])).join("\n\n");
  }, [opened]);
  if (!text) return null;
  return (
    <div class="speech reply">
      <span />
      <KindIcon kind="llm" />
      <div>
        <Text form="prose" text={text} />
      </div>
    </div>
  );
}
