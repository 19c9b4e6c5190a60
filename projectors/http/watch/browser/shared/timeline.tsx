import { Fragment, type VNode } from "preact";
import { useState } from "preact/hooks";
import { isDetailRole } from "../../../../../ledger/details/format.js";
import type { TimelineEntry } from "../../../../../ledger/verify/report.js";
import { ContentPart, type Part } from "./content.js";
import { fieldsOf, highlightsOf } from "./facts.js";
import { moment, plural, visible, words } from "./format.js";
import { toneOf } from "./marks.js";

const stepsAtOnce = 250;

interface Props {
  readonly entries: readonly TimelineEntry[];
  /** Whose action it is. Anyone else's entry says so. */
  readonly agent?: string | null;
}

export function Timeline({ entries, agent }: Props): VNode {
  const [shown, setShown] = useState(stepsAtOnce);
  return (
    <ol class="timeline" aria-label="Timeline">
      {entries.slice(0, shown).map((entry) => {
        const { index, phase, event } = entry;
        const ruling = event.decision?.ruling;
        return (
          <li key={index} class={toneOf(ruling ?? phase)}>
            <h4>
              <span>{ruling ? `${phase}: ${ruling}` : phase}</span>
              {phase === "note" && <bdi class="muted">{visible(event.name ?? "")}</bdi>}
              {entry.agent !== agent && <span class="muted">by {entry.agent}</span>}
              <time title={entry.time}>{moment(entry.time)}</time>
            </h4>
            <p class="chips">
              {highlightsOf(entry).map((text, place) => (
                <bdi key={place}>{visible(text)}</bdi>
              ))}
            </p>
            {partsOf(entry).map((part) => (
              <ContentPart key={part.place} part={part} />
            ))}
            <details>
              <summary class="muted">
                entry {index}, {words(entry.trust)}, via {entry.channel}
              </summary>
              <Fields of={{ recordedAt: entry.recordedAt, ...event }} />
            </details>
          </li>
        );
      })}
      {entries.length > shown && (
        <li>
          <button type="button" onClick={() => setShown(shown + stepsAtOnce)}>
            Show more of the {plural(entries.length, "entry", "entries")}
          </button>
        </li>
      )}
    </ol>
  );
}

/** Details come last, since the content itself says more. */
function partsOf({ index, event: { kind, content = [] } }: TimelineEntry): Part[] {
  const rank = (part: Part): number => Number(isDetailRole(part.content.role));
  return content
    .map((one, place) => ({ index, place, kind, content: one }))
    .sort((left, right) => rank(left) - rank(right));
}

export function Fields({ of }: { of: unknown }): VNode {
  return (
    <dl class="fields">
      {fieldsOf(of).map(([path, text]) => (
        <Fragment key={path}>
          <dt>{visible(path)}</dt>
          <dd>{visible(text)}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
