import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { visible } from "./format.js";

/** Approvers' emails by their ids. An exported page knows none. */
export const Approvers = createContext<Readonly<Record<string, string>>>({});

export function useApproverNames(ids: readonly string[] | undefined): string | undefined {
  const names = useContext(Approvers);
  return ids && visible(ids.map((id) => (Object.hasOwn(names, id) ? names[id] : id)).join(", "));
}
