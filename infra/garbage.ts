// V8 frees a dead buffer only when it next collects garbage, and it lets about a hundred megabytes of them pile up in
// each thread first. Code that streams a lot of data calls this to keep its memory flat.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

let collect: ((isMinor?: true) => void) | undefined;

/** A minor collection takes about a millisecond, and frees only what was made lately. A major one takes tens. */
export function collectGarbage(kind: "minor" | "major"): void {
  if (!collect) {
    setFlagsFromString("--expose-gc");
    collect = runInNewContext("gc");
  }
  if (kind === "minor") collect?.(true);
  else collect?.();
}
