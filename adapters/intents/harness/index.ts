// evidence-ledger/intents/harness
export { type Check, providerChecks, type Subject } from "./checks.js";
export { simulatedAnthropic, simulatedOpenAi } from "./models.js";
export { simulatedSlack } from "./slack.js";
export { simulatedGitHub, simulatedGitLab } from "./trackers.js";
export { type Fault, type SimulatedVendor, simulateVendor, type VendorApi } from "./vendor.js";
