// Adds up the JSON reports in a folder, and prints the totals as the run's last line.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const folder = process.argv[2];
const reports = readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")));
const total = (count) => reports.reduce((sum, report) => sum + count(report), 0);

// A file that fails before its first test has no failed test to count.
const isBroken = (file) => file.status === "failed" && !file.assertionResults.some((test) => test.status === "failed");
const passed = total((report) => report.numPassedTests);
const failed = total((report) => report.numFailedTests + report.testResults.filter(isBroken).length);
const skipped = total((report) => report.numPendingTests);

console.log(`${passed} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ""}`);
process.exitCode = failed > 0 || passed === 0 ? 1 : 0;
