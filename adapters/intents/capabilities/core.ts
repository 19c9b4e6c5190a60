import type { Capability } from "./capability.js";
import { communicationSend } from "./communication.js";
import { reasoningClassify, reasoningGenerate } from "./reasoning.js";
import { workAssign, workComplete, workCreate } from "./work.js";

/** The core capabilities. Any other has an id in a namespace. */
export const capabilities = {
  "reasoning.generate": reasoningGenerate,
  "reasoning.classify": reasoningClassify,
  "communication.send": communicationSend,
  "work.create": workCreate,
  "work.assign": workAssign,
  "work.complete": workComplete,
};

export function coreCapability(id: string): Capability | undefined {
  return Object.values<Capability>(capabilities).find((capability) => capability.id === id);
}
