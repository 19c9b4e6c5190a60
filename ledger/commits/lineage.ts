// Finds which recorded changes produced a commit's file. The log has changes at that path from every repository and
// branch, so they are narrowed by the commit that was checked out at the time, and then chained by content.
import type { Ancestry, Place } from "./clone.js";
import { isUnbroken, leaves, type Recorded, resultsOf } from "./origin.js";
import type { CommitFile } from "./question.js";

/** A change is `unplaced` if its repository had no commit yet, or if a shallow clone cannot tell whose it is. */
interface Placed extends Recorded {
  readonly place: Exclude<Place, "later"> | "unplaced";
  readonly anchor: string;
}

const emptyIds = [
  "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
  "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
];

/** Each file comes with the changes at its path, in log order, and gets back those that are behind it. */
export async function lineages(
  recorded: ReadonlyMap<CommitFile, readonly Recorded[]>,
  ancestry: Ancestry,
): Promise<Map<CommitFile, Recorded[]>> {
  const placed = [...recorded].map(([file, all]) => ({
    file,
    changes: all.flatMap((one) => placedIn(ancestry, file, one)),
  }));
  const sessions = new Set(
    placed.flatMap(({ file, changes }) =>
      changes.flatMap(({ change, note }) =>
        isTelling(file) && leaves(change, file.after) ? [note.event.sessionId] : [],
      ),
    ),
  );
  const behind = new Map<CommitFile, Recorded[]>();
  for (const { file, changes } of placed)
    behind.set(file, lineageOf(file, changes, await sinceBase(file, changes, ancestry, sessions)));
  return behind;
}

/** Returns an empty list for a change in another repository, or one made after the commit. */
function placedIn({ places, isShallow }: Ancestry, file: CommitFile, recorded: Recorded): Placed | [] {
  const { anchors, before, after } = recorded.change;
  // A change of file mode cannot explain a change of content, nor the reverse.
  if ((resultsOf(recorded.change).length > 0 && before === after) !== (file.before === file.after)) return [];
  const anchor = anchors.find((id) => places.has(id)) ?? "";
  const place = places.get(anchor) ?? (anchors.length === 0 || isShallow ? "unplaced" : undefined);
  return place === undefined || place === "later" ? [] : { ...recorded, place, anchor };
}

/** The changes that were made to the file as the base has it. `sessions` are known to have worked on this commit. */
async function sinceBase(
  file: CommitFile,
  changes: readonly Placed[],
  ancestry: Ancestry,
  sessions: ReadonlySet<string | undefined>,
): Promise<Placed[]> {
  const since: Placed[] = [];
  const reached = new Set<string | undefined>();
  const verdicts = new Map<string, boolean>();
  /** A rebase moves work onto a newer base. That base still has the file that the work began from. */
  const wasRebased = async (anchor: string): Promise<boolean> => {
    if (!verdicts.has(anchor)) verdicts.set(anchor, !(await ancestry.changedAfter(anchor, file.path)));
    return verdicts.get(anchor) === true;
  };
  for (const one of changes) {
    const { change, note, place, anchor } = one;
    const beginsThere = change.before === file.before || change.staged === file.before;
    const belongs =
      place === "since" ||
      (change.before !== undefined && reached.has(change.before)) ||
      (beginsThere && (place === "unplaced" ? sessions.has(note.event.sessionId) : await wasRebased(anchor)));
    if (!belongs) continue;
    since.push(one);
    for (const id of resultsOf(change)) reached.add(id);
  }
  return since;
}

/** If recorded calls fully explain the content, other work on the same file, such as on another branch, is left out. */
function lineageOf(file: CommitFile, all: readonly Placed[], since: readonly Placed[]): Recorded[] {
  const isRecent = since.some(({ change }) => leaves(change, file.after));
  const wanted = new Set([file.after]);
  const chain = (isRecent || !isTelling(file) ? since : all)
    .toReversed()
    .filter(({ change }) => {
      if (!resultsOf(change).some((id) => wanted.has(id))) return false;
      if (change.before !== file.before && (isRecent || change.before !== undefined)) wanted.add(change.before);
      return true;
    })
    .reverse();
  const isWhole = isUnbroken(
    file,
    chain.map(({ change }) => change),
  );
  const behind = new Set(isWhole ? chain : [...chain, ...since]);
  return all.filter((one) => behind.has(one));
}

/** Whether a file's content identifies a change. Deleted and empty files do not, because they all look the same. */
function isTelling({ after }: CommitFile): boolean {
  return after !== undefined && !emptyIds.includes(after);
}
