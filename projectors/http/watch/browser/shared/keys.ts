import { useLayoutEffect } from "preact/hooks";

/** Binds single keys while a component is shown. In a field, only Escape counts, and it leaves the field. */
export function useKeys(bindings: Readonly<Record<string, () => unknown>>): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
      const field = event.target instanceof Element && event.target.closest<HTMLElement>("input, textarea, select");
      if (field && event.key === "Escape") field.blur();
      if (field || !Object.hasOwn(bindings, event.key)) return;
      event.preventDefault();
      bindings[event.key]?.();
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}
