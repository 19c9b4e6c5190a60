import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { BackgroundJob } from "./background-job.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const fail = (error: unknown) => expect.unreachable(String(error));

test("a job that nobody wakes has no timer, and wakes during its rest share one run", async () => {
  const run = vi.fn();
  const job = new BackgroundJob(run, { restMillis: 250, onError: fail });
  expect(vi.getTimerCount()).toBe(0);
  job.wake();
  await vi.advanceTimersByTimeAsync(1);
  job.wake();
  job.wake();
  await vi.advanceTimersByTimeAsync(200);
  expect(run).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(run).toHaveBeenCalledTimes(2);
  expect(vi.getTimerCount()).toBe(0);
});

test("a wake during a run gives another run after it, and a stop waits for the one in progress", async () => {
  const steps: string[] = [];
  const job = new BackgroundJob(
    async () => {
      steps.push("start");
      job.wake();
      await new Promise((resolve) => setTimeout(resolve, 100));
      steps.push("end");
    },
    { onError: fail },
  );
  job.wake();
  await vi.advanceTimersByTimeAsync(150);
  const stopped = job.stop().then(() => steps.push("stopped"));
  await vi.advanceTimersByTimeAsync(1000);
  await stopped;
  expect(steps).toEqual(["start", "end", "start", "end", "stopped"]);
});

test("a failed run is reported and tried again, and an earlier wake beats a later one", async () => {
  const run = vi.fn().mockRejectedValueOnce(new Error("away"));
  const onError = vi.fn();
  const job = new BackgroundJob(run, { retryMillis: 500, onError });
  job.wake(10_000);
  job.wake(100);
  await vi.advanceTimersByTimeAsync(550);
  expect([run.mock.calls.length, onError.mock.calls.length]).toEqual([1, 1]);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(run).toHaveBeenCalledTimes(2);
});
