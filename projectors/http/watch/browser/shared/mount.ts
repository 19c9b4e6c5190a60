import { render, type VNode } from "preact";

/** Puts a page in place of the notice that it did not start. */
export function mount(page: VNode): void {
  const root = document.getElementById("page") ?? document.body;
  root.replaceChildren();
  render(page, root);
}
