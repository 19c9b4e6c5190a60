import { blockType } from "../../../../../ledger/bundle/page.js";

const ownScript = document.currentScript;

/** The bundle that an exported page carries, taken a block at a time so that the page stays responsive. */
export async function embeddedBundle(): Promise<Blob | "none" | "damaged"> {
  if (document.readyState === "loading")
    await new Promise((resolve) => addEventListener("DOMContentLoaded", resolve, { once: true }));
  const parts: Blob[] = [];
  for (const block of document.querySelectorAll(`script[type="${blockType}"]`)) {
    parts.push(new Blob([block.textContent.slice(1)]));
    block.remove();
    // A timer would be slowed to one a second in a background tab.
    await new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = resolve;
      port2.postMessage(null);
    });
  }
  if (parts.length > 0) return new Blob(parts);
  const hasStrayLines = [...document.body.childNodes].some(
    (node) => node !== ownScript && node.textContent?.includes('"proof":'),
  );
  return hasStrayLines ? "damaged" : "none";
}
