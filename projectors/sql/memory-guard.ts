// The thread behind `killAbove`. It sleeps while no query runs.
import { parentPort, workerData } from "node:worker_threads";

const shared: Int32Array = workerData;
const lookMillis = 3;

parentPort?.postMessage("ready");
for (;;) {
  Atomics.wait(shared, 1, 0);
  if (process.memoryUsage.rss() / 2 ** 20 > Atomics.load(shared, 0)) process.kill(process.pid, "SIGKILL");
  Atomics.wait(shared, 0, Atomics.load(shared, 0), lookMillis);
}
