import { join } from "node:path";

const results = process.env.TEST_RESULTS;

/** What every run of vitest shares. With TEST_RESULTS set, each leaves its counts in that folder, for `.ci/run`. */
export const runSettings = {
  maxWorkers: 3,
  ...(results && { reporters: ["default", "json"], outputFile: { json: join(results, `${process.pid}.json`) } }),
};

/** The default of one second would turn a busy machine into a failure. */
export const patientPolls = { poll: { timeout: 30_000 } };
