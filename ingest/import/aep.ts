import { readLines } from "../../infra/user-files.js";
import { limits } from "../../proto/limits.js";
import { candidateOf } from "../admission.js";
import { reduceAep } from "../aep/reduce.js";
import type { ImportFormat } from "./format.js";

/** AEP events, one to a line. */
export const aepFormat: ImportFormat = {
  async *read(path, context) {
    for await (const { number, text } of readLines(path, limits.aepEventBytes, context.onProgress)) {
      yield { where: `line ${number}`, candidate: candidateOf(() => reduceAep(text, context)) };
    }
  },
};
