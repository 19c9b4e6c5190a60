// The five providers, each with its simulated vendor and sample intents.
import { onTestFinished } from "vitest";
import type { Subject } from "../../adapters/intents/harness/checks.js";
import { simulatedAnthropic, simulatedOpenAi } from "../../adapters/intents/harness/models.js";
import { simulatedSlack } from "../../adapters/intents/harness/slack.js";
import { simulatedGitHub, simulatedGitLab } from "../../adapters/intents/harness/trackers.js";
import { Trial } from "../../adapters/intents/harness/trial.js";
import { simulateVendor, type VendorApi } from "../../adapters/intents/harness/vendor.js";
import { anthropicProvider, openAiProvider } from "../../adapters/intents/models/vendors.js";
import { githubProvider } from "../../adapters/intents/providers/github.js";
import { gitlabProvider } from "../../adapters/intents/providers/gitlab.js";
import { slackProvider } from "../../adapters/intents/providers/slack.js";

const credential = "secret://organization/providers/vendor";
export const ada = "identity://user/ada";
export const [support, sales, gone] = ["support", "sales", "gone"].map((team) => `identity://team/${team}`);
const stranger = "identity://user/stranger";

export const create = (input: any = {}) => ({ capability: "work.create", input: { title: "Fix the build", ...input } });
export const assign = (work: string, input: any = {}) => ({
  capability: "work.assign",
  input: { work, assignee: ada, ...input },
});
export const complete = (work: string, input: any = {}) => ({ capability: "work.complete", input: { work, ...input } });
export const send = (input: any = {}) => ({
  capability: "communication.send",
  input: { recipients: [support], content: "It is live.", ...input },
});
export const generate = (input: any = {}) => ({
  capability: "reasoning.generate",
  input: { instructions: "Greet", ...input },
});
export const classify = (input: any = { input: "It crashes" }) => ({
  capability: "reasoning.classify",
  input: { labels: [{ id: "bug" }, { id: "wish" }], ...input },
});
export const greeting = { type: "object", properties: { greeting: { type: "string" } }, required: ["greeting"] };

function tracker(id: string, vendor: Subject["vendor"], make: typeof githubProvider, user: string | number): Subject {
  const first = `resource://${id}/acme/app/issues/1`;
  const containers = { "resource://project/site": "acme/site" };
  return {
    vendor,
    provider: (url) => make({ url, credential, repository: "acme/app", containers, users: { [ada]: user } }),
    samples: [
      create({ description: "It is red.", assignee: ada, labels: ["ci"], priority: "high" }),
      assign(first, { reason: "She wrote it." }),
      complete(first, { resolution: "Done.", evidence: ["evidence://act_1"] }),
    ],
    invalid: [
      create({ assignee: stranger }),
      create({ container: `resource://${id}/other/repo` }),
      assign(first, { assignee: stranger, reason: "Why not" }),
      complete(`resource://${id}/other/repo/issues/1`),
      complete(`${first}/../2`),
    ],
  };
}

function model(vendor: Subject["vendor"], make: typeof anthropicProvider): Subject {
  return {
    vendor,
    provider: (url) => make({ url, credential, model: "small" }),
    samples: [generate(), generate({ output_schema: greeting }), classify()],
    invalid: [
      generate({ output_schema: { type: "array" } }),
      generate({ output_schema: { type: "object", required: 1 } }),
    ],
  };
}

const conversations = { [support!]: "C1", [sales!]: "C2", [gone!]: "CX1" };

export const subjects = {
  github: tracker("github", simulatedGitHub, githubProvider, "Ada"),
  gitlab: tracker("gitlab", simulatedGitLab, gitlabProvider, 7),
  openai: model(simulatedOpenAi, openAiProvider),
  anthropic: model(simulatedAnthropic, anthropicProvider),
  slack: {
    vendor: simulatedSlack,
    provider: (url) => slackProvider({ url, credential, conversations }),
    samples: [
      send(),
      send({ recipients: [support, sales] }),
      send({ thread: "resource://slack/C1/1700000000.000100" }),
    ],
    invalid: [
      send({ recipients: [support, stranger] }),
      send({ thread: "resource://slack/C2/1700000000.000100" }),
      send({ content: "x".repeat(40_001) }),
    ],
  },
} satisfies Record<string, Subject>;

/** A runtime around one provider, which ends with the current test. */
export async function trialOf(name: keyof typeof subjects, api: VendorApi = subjects[name].vendor()): Promise<Trial> {
  const trial = await Trial.start(api, subjects[name].provider);
  onTestFinished(() => trial.vendor.close());
  return trial;
}

/** A simulated vendor that ends with the current test. */
export async function vendorOf(api: VendorApi) {
  const vendor = await simulateVendor(api);
  onTestFinished(() => vendor.close());
  return vendor;
}
