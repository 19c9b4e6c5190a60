import { type FSWatcher, watch } from "node:fs";
import { basename } from "node:path";

/** How often a folder is looked at while the system cannot watch it. */
const fallbackMillis = 1000;

/**
 * Tells of each change in a folder, by the file's name, until the result is called. With no name, anything may have
 * changed: the folder was deleted or replaced, or the system has no watches left. It never keeps a process alive.
 */
export function watchFolder(folder: string, onChange: (name?: string) => void): () => void {
  let watcher: FSWatcher | undefined;
  let timer: NodeJS.Timeout | undefined;

  function start(): void {
    try {
      watcher = watch(folder, { persistent: false }, (kind, name) => {
        // The folder's own deletion or move is reported under its own name.
        if (kind === "rename" && name === basename(folder)) startLater();
        onChange(name ?? undefined);
      }).on("error", startLater);
    } catch {
      startLater();
    }
  }

  function startLater(): void {
    stop();
    timer = setTimeout(() => {
      start();
      onChange();
    }, fallbackMillis).unref();
  }

  function stop(): void {
    watcher?.close();
    clearTimeout(timer);
  }

  start();
  return stop;
}
