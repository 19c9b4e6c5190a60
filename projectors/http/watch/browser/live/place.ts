// The view, its filters and the open action are all in the address, so Back and reloading work.
import { useLayoutEffect, useState } from "preact/hooks";
import { takeLink } from "./bridge.js";

export type Settings = Readonly<Record<string, string | undefined>>;

export interface Place {
  readonly view: string;
  readonly settings: Settings;
}

export function linkTo(view: string, settings: Settings = {}): string {
  const query = new URLSearchParams(
    Object.entries(settings).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
  return `#/${view}${query.size > 0 ? `?${query}` : ""}`;
}

/**
 * Changes some of the view's settings, as a step that Back undoes. Typing on in a search, or moving from one open
 * action to the next, is part of the same step.
 */
export function adjust(changes: Settings): void {
  const { view, settings } = current();
  const link = linkTo(view, { ...settings, ...changes });
  if (link === linkTo(view, settings)) return;
  const goesOn = ["search", "open"].some((name) => changes[name] && settings[name] && history.state === name);
  history[goesOn ? "replaceState" : "pushState"](Object.keys(changes)[0], "", link);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Where a table's cell leads, by its column's name. */
export function linkOfCell(column: string, row: Readonly<Record<string, unknown>>): string | undefined {
  const value = String(row[column]);
  const of = typeof row.agent === "string" ? row.agent : undefined;
  if (column === "action_id") return linkTo("actions", { open: value, of });
  if (column === "session_id" || column === "client_session_id") return linkTo("sessions", { id: value });
  if (column === "machine_id") return linkTo("fleet", { search: value });
  return column === "agent" ? linkTo("actions", { agent: value }) : undefined;
}

export function usePlace(): Place {
  const [place, setPlace] = useState(current);
  // A new link pasted into this tab changes only the fragment.
  useLayoutEffect(() => {
    const moved = (): void => (takeLink() ? location.reload() : setPlace(current()));
    addEventListener("hashchange", moved);
    return () => removeEventListener("hashchange", moved);
  }, []);
  return place;
}

function current(): Place {
  const [, view = "", query] = /^#\/(\w+)\??(.*)$/s.exec(location.hash) ?? [];
  return { view: view || "sessions", settings: Object.fromEntries(new URLSearchParams(query)) };
}
