// All that the page polls is the checkpoint. A view asks its question again only when the log has grown.
import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { peekCheckpoint } from "../../../../../ledger/proofs/checkpoint.js";
import { LedgerError, messageOf } from "../../../../../proto/errors.js";
import { call } from "./bridge.js";

export const Pulse = createContext({ size: 0, paused: false });

export interface Live<Data> {
  readonly data?: Data | undefined;
  readonly problem?: string;
}

/** "The last hour" moves on even while the log stands still. */
const staleMillis = 60_000;

export function useLogSize(): { size?: number | undefined; error?: LedgerError } {
  const [state, setState] = useState<ReturnType<typeof useLogSize>>({});
  useEffect(() => {
    let size: number | undefined;
    return loop(async () => {
      if (document.hidden && size !== undefined) return 250;
      try {
        size = peekCheckpoint(await (await call("/log/checkpoint")).text()).size;
        setState((before) => (before.size === size && !before.error ? before : { size }));
        return 700;
      } catch (thrown) {
        const error = LedgerError.of(thrown);
        setState({ size, error });
        return error.status === 401 ? 2 ** 30 : 2000;
      }
    });
  }, []);
  return state;
}

/**
 * Loads again as the log grows, and afresh when `key` changes. It rests for `restMillis`, or for ten times
 * as long as loading took, so that an open tab costs a large ledger little.
 */
export function useLive<Data>(
  key: string,
  restMillis: number,
  load: (size: number, earlier?: Data) => Promise<Data>,
): Live<Data> {
  const pulse = useRef({ size: 0, paused: false });
  pulse.current = useContext(Pulse);
  const [state, setState] = useState<Live<Data>>({});
  useEffect(() => {
    let last: { size: number; at: number; data: Data } | undefined;
    return loop(async (isStopped) => {
      const { size, paused } = pulse.current;
      const at = Date.now();
      if (last && (paused || document.hidden || (last.size === size && at - last.at < staleMillis))) return 100;
      try {
        const data = await load(size, last?.data);
        last = { size, at, data };
        if (!isStopped()) setState({ data });
        return Math.max(restMillis, 10 * (Date.now() - at));
      } catch (error) {
        if (!isStopped()) setState({ data: last?.data, problem: messageOf(error) });
        return Math.max(3000, Date.now() - at);
      }
    });
  }, [key]);
  return state;
}

/** Runs `turn` again after the wait that it returns, until the result is called. */
function loop(turn: (isStopped: () => boolean) => Promise<number>): () => void {
  let stopped = false;
  const next = async (): Promise<unknown> => stopped || setTimeout(next, await turn(() => stopped));
  void next();
  return () => {
    stopped = true;
  };
}
