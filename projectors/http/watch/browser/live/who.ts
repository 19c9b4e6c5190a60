import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Who } from "../../../../../ledger/sign-in/protocol.js";
import { get } from "./bridge.js";

/** The person who has signed in. A plain link has none. */
export const SignedIn = createContext<Who | undefined>(undefined);

export function useWho(): Who | undefined {
  return useContext(SignedIn);
}

/** Asks once. Until the answer comes, and if none does, there is nothing. */
export function useAsked<Reply>(path: string | undefined): Reply | undefined {
  const [reply, setReply] = useState<Reply>();
  useEffect(() => void (path && get<Reply>(path).then(setReply, () => {})), [path]);
  return reply;
}
