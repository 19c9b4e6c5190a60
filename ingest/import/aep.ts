import { readLines } from "../../infra/user-files.js";
import { LedgerError } from "../../proto/errors.js";
import { limits } from "../../proto/limits.js";
import { candidateOf } from "../admission.js";
import { reduceAep } from "../aep/reduce.js";
import type { ImportFormat } from "./format.js";

/** AEP events, one to a line. */
export const aepFormat: ImportFormat = {
  async *read(path, context) {
    for await (const { number, text } of readLines(path, limits.aepEventBytes, context.onProgress)) {
      if (number === 1 && /^(\[\s*(\{|$)|\{$)/.test(text ?? "")) {
        const remedy = `Check --format, or write one event to a line, as jq -c '[.] | flatten[]' does`;
        throw new LedgerError("file_unreadable", `${path} is an array or indented JSON, not JSON Lines. ${remedy}.`);
      }
      yield { where: `line ${number}`, candidate: candidateOf(() => reduceAep(text, context)) };
    }
  },
};
