// The page polls one small route. A view asks its question again only when the log has grown.
import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { LedgerError, messageOf } from "../../../../../proto/errors.js";
import type { Heartbeat } from "../../replies.js";
import { get } from "./bridge.js";

export const noBeat: Heartbeat = { size: 0, scopes: [], vault: "", isSignIn: false };
export const Pulse = createContext({ ...noBeat, paused: false });

export interface Live<Data> {
  readonly data?: Data | undefined;
  readonly problem?: string;
}

/** An answer that takes longer than this is no longer live. */
const patienceMillis = 4000;

/** When each question that is still unanswered was asked. */
const unanswered = new Map<AbortSignal, number>();

export interface Connection {
  readonly beat?: Heartbeat | undefined;
  readonly error?: LedgerError;
  /** The bridge answers, but something that the page asked of it is overdue. */
  readonly isBehind?: boolean;
}

export function useConnection(): Connection {
  const [state, setState] = useState<Connection>({});
  useEffect(() => {
    let beat: Heartbeat | undefined;
    return loop(async () => {
      if (document.hidden && beat) return 250;
      try {
        beat = await get<Heartbeat>("/watch/heartbeat", AbortSignal.timeout(patienceMillis));
        const next = { beat, isBehind: [...unanswered.values()].some((at) => Date.now() - at > patienceMillis) };
        setState((before) => (JSON.stringify(before) === JSON.stringify(next) ? before : next));
        return 700;
      } catch (thrown) {
        const error = LedgerError.of(thrown);
        setState({ beat, error });
        return error.status === 401 ? 2 ** 30 : 2000;
      }
    });
  }, []);
  return state;
}

/**
 * Loads again as the log grows, and from the start when `key` or the vault changes. An answer is never shown under another
 * key. It rests for `restMillis`, or for ten times as long as loading took, so that an open tab costs a large ledger little.
 */
export function useLive<Data>(
  key: string,
  restMillis: number,
  load: (signal: AbortSignal, size: number, earlier?: Data) => Promise<Data>,
  // "The last hour" moves on even while the log stands still.
  staleMillis = 60_000,
): Live<Data> {
  const latest = useContext(Pulse);
  const pulse = useRef(latest);
  pulse.current = latest;
  const [state, setState] = useState<Live<Data> & { key?: string }>({});
  useEffect(() => {
    let last: { size: number; at: number; data: Data } | undefined;
    return loop(async (signal) => {
      const { size, paused } = pulse.current;
      const at = Date.now();
      if (last && (paused || document.hidden || (last.size === size && at - last.at < staleMillis))) return 100;
      unanswered.set(signal, at);
      try {
        const data = await load(signal, size, last?.data);
        last = { size, at, data };
        if (!signal.aborted) setState({ key, data });
        return Math.max(restMillis, 10 * (Date.now() - at));
      } catch (error) {
        if (!signal.aborted) setState({ key, data: last?.data, problem: messageOf(error) });
        return Math.max(3000, Date.now() - at);
      } finally {
        unanswered.delete(signal);
      }
    });
  }, [key, latest.vault]);
  return state.key === key ? state : {};
}

/** Runs `turn` again after the wait that it returns, until the result is called. That aborts the turn in hand. */
function loop(turn: (signal: AbortSignal) => Promise<number>): () => void {
  const stop = new AbortController();
  const next = async (): Promise<unknown> => stop.signal.aborted || setTimeout(next, await turn(stop.signal));
  void next();
  return () => stop.abort();
}
