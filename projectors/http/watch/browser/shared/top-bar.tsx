import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useKeys } from "./keys.js";
import { Icon } from "./marks.js";

type Shortcut = readonly [keys: string, does: string];

const everywhere: readonly Shortcut[] = [
  ["j k", "Open the next or the previous action"],
  ["Esc", "Close the action, or leave a field"],
  ["/", "Search"],
  ["t", "Switch between light and dark"],
  ["?", "Show these keys"],
];

export function TopBar(props: { shortcuts?: readonly Shortcut[]; children?: ComponentChildren }): VNode {
  const help = useRef<HTMLDialogElement>(null);
  const showHelp = (): void => help.current?.showModal();
  useLayoutEffect(() => withStorage((storage) => setTheme(storage.getItem("theme") ?? "")), []);
  useKeys({ t: switchTheme, "?": showHelp });
  return (
    <header class="top">
      <span class="brand">
        <Icon name="shield" />
        <span>Evidence Ledger</span>
      </span>
      {props.children}
      <span class="tools">
        <button type="button" class="bare" aria-label="Switch between light and dark" onClick={switchTheme}>
          <Icon name="theme" />
        </button>
        <button type="button" class="bare" aria-label="Keyboard shortcuts" onClick={showHelp}>
          ?
        </button>
      </span>
      <dialog ref={help} aria-label="Keyboard shortcuts">
        <h2>Keyboard shortcuts</h2>
        {[...(props.shortcuts ?? []), ...everywhere].map(([keys, does]) => (
          <p key={keys}>
            <span>{does}</span>
            {keys.split(" ").map((key) => (
              <kbd key={key}>{key}</kbd>
            ))}
          </p>
        ))}
        <button type="button" onClick={() => help.current?.close()}>
          Close
        </button>
      </dialog>
    </header>
  );
}

function switchTheme(): void {
  const isDark = document.documentElement.dataset.theme
    ? document.documentElement.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  setTheme(isDark ? "light" : "dark");
  withStorage((storage) => storage.setItem("theme", isDark ? "light" : "dark"));
}

function setTheme(theme: string): void {
  document.documentElement.dataset.theme = theme;
}

function withStorage(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch {
    // A page opened from a file or a mail may have none.
  }
}
