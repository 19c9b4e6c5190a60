import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { pathFrom } from "../../../../../ledger/details/format.js";
import type { Story } from "../../../../../ledger/details/story.js";
import { count, visible } from "./format.js";

interface Item {
  readonly shown: string;
  /** What finds the steps that touched it. */
  readonly sought: string;
}

const itemsAtOnce = 12;

/** A session's files, hosts and commits. Each leads to its steps. */
export function Touched({ story, onFind }: { story: Story; onFind(text: string): void }): VNode | null {
  const files = (access: string): Item[] =>
    story.files.flatMap((file) =>
      file.access === access ? { shown: pathFrom(story.cwd, file.path), sought: file.path } : [],
    );
  const lists = Object.entries({
    "Files changed": files("write"),
    "Files deleted": files("delete"),
    "A failed call tried to change": story.attempted.map((path) => ({
      shown: pathFrom(story.cwd, path),
      sought: path,
    })),
    "Changed between calls": story.changedOutside.map((path) => ({ shown: pathFrom(story.cwd, path), sought: path })),
    Hosts: story.hosts.map((host) => ({ shown: host, sought: host })),
    Commits: story.commits.map(({ id, subject = "" }) => ({
      shown: `${id.slice(0, 7)} ${subject}`,
      sought: id.slice(0, 7),
    })),
    "Files read": files("read"),
  }).filter(([, items]) => items.length > 0);
  if (lists.length === 0) return null;
  return (
    <section class="card padded touched" aria-label="Files and hosts">
      {lists.map(([title, items]) => (
        <List key={title} title={title} items={items} onFind={onFind} />
      ))}
    </section>
  );
}

function List({ title, items, onFind }: { title: string; items: readonly Item[]; onFind(text: string): void }): VNode {
  const [limit, setLimit] = useState(itemsAtOnce);
  return (
    <div>
      <h2>
        {title} <span class="muted">{count(items.length)}</span>
      </h2>
      <ul>
        {items.slice(0, limit).map(({ shown, sought }) => (
          <li key={sought}>
            <button type="button" class="link" onClick={() => onFind(sought)}>
              <code>{visible(shown)}</code>
            </button>
          </li>
        ))}
      </ul>
      {items.length > limit && (
        <button type="button" class="link muted" onClick={() => setLimit(limit + 500)}>
          and {count(items.length - limit)} more
        </button>
      )}
    </div>
  );
}
