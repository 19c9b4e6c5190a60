import type { VNode } from "preact";
import { Icon } from "../shared/marks.js";

/** A filter that a link has set. Clicking it clears the filter. */
export function Chip({ text, clears, onClear }: { text: string; clears: string; onClear(): void }): VNode {
  return (
    <button type="button" class="set" aria-label={clears} onClick={onClear}>
      <bdi>{text}</bdi> <Icon name="bad" />
    </button>
  );
}
