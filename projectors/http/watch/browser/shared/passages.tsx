import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Passage } from "../../../../../ledger/readable/passage.js";
import { count, plural, visible } from "./format.js";

const shownCharacters = 20_000;
const diffTones = new Map([
  ["+", "good"],
  ["-", "bad"],
  ["@", "quiet"],
  ["*", "quiet"],
]);

/** Background is folded, in its place among the rest. */
export function Passages({ passages }: { passages: readonly Passage[] }): VNode {
  const runs: Passage[][] = [];
  for (const passage of passages) {
    const last = runs.at(-1);
    if (last && last[0]?.isBackground === passage.isBackground) last.push(passage);
    else runs.push([passage]);
  }
  return (
    <div class="passages">
      {runs.map((run, place) =>
        run[0]?.isBackground ? <Background key={place} run={run} /> : <Run key={place} run={run} />,
      )}
    </div>
  );
}

function Background({ run }: { run: readonly Passage[] }): VNode {
  const [unfolded, setUnfolded] = useState(false);
  const labels = new Set(run.map(({ label }) => label));
  return (
    <details onToggle={(event) => setUnfolded(event.currentTarget.open)}>
      <summary class="muted">
        {labels.size === 1 ? visible([...labels].join()) : `${plural(run.length, "earlier part")} of the conversation`}
      </summary>
      {unfolded && <Run run={run} />}
    </details>
  );
}

function Run({ run }: { run: readonly Passage[] }): VNode {
  return (
    <>
      {run.map(({ label, form, text }, place) => (
        <figure key={place}>
          <figcaption>
            <bdi>{visible(label)}</bdi>
          </figcaption>
          <Text form={form} text={text} />
        </figure>
      ))}
    </>
  );
}

export function Text({ form, text }: Pick<Passage, "form" | "text">): VNode {
  const [limit, setLimit] = useState(shownCharacters);
  const shown = visible(text.slice(0, limit));
  return (
    <>
      {form === "prose" && <p class="said">{shown}</p>}
      {form === "code" && <pre>{shown}</pre>}
      {form === "diff" && (
        <pre class="diff">
          {shown.split("\n").map((line, place) => (
            <span key={place} class={diffTones.get(line.charAt(0))}>
              {`${line}\n`}
            </span>
          ))}
        </pre>
      )}
      {text.length > limit && (
        <button type="button" onClick={() => setLimit(limit * 4)}>
          Show more of the {count(text.length)} characters
        </button>
      )}
    </>
  );
}
