import { setTimeout as sleep } from "node:timers/promises";

/** Asks until the answer is not `undefined` or `false`. Gives `undefined` once the time is up. */
export async function waitFor<T>(
  probe: () => T | undefined | false | Promise<T | undefined | false>,
  timeoutMillis: number,
  intervalMillis = 20,
): Promise<T | undefined> {
  const deadline = performance.now() + timeoutMillis;
  for (;;) {
    const answer = await probe();
    if (answer !== undefined && answer !== false) return answer;
    if (performance.now() >= deadline) return undefined;
    await sleep(intervalMillis);
  }
}

/** Runs `step` repeatedly, never two at once. The returned function stops it, and waits for the current step to end. */
export function repeat(
  intervalMillis: number,
  step: () => Promise<void> | void,
  onError: (error: unknown) => void,
): () => Promise<void> {
  const stop = new AbortController();
  const finished = (async () => {
    while (!stop.signal.aborted) {
      try {
        await step();
      } catch (error) {
        onError(error);
      }
      await sleep(intervalMillis, undefined, { signal: stop.signal }).catch(() => {});
    }
  })();
  return () => {
    stop.abort();
    return finished;
  };
}
