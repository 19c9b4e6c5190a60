// Notices code that is run after it was downloaded. Files are matched by base name, because they are often moved first.
import { posix } from "node:path";
import { isWebClient } from "../gate/outgoing.js";
import type { StepContext } from "../gate/step-context.js";
import { isKnown, type Step } from "../shell/step.js";
import type { Mark, NewMark, Past } from "./memory.js";

const interpreter = /^(\w{0,4}sh|source|\.|python|node|deno|bun|ruby|perl|php|lua)$/;

const isDownload = (step: Step): boolean => isWebClient(step) || /^(aria2c|axel)$/.test(step.name);

export function downloadMarks(contexts: readonly StepContext[], past: Past): NewMark[] {
  const names = contexts.flatMap(({ step, targets }, place) => {
    const before = contexts[place - 1]?.step;
    const isSaved = before && isDownload(before) && /^(redirect|tee)$/.test(step.name);
    if (!isSaved && !isDownload(step)) return [];
    const written = targets.filter(({ mode }) => mode === "write");
    // Where only a folder is given, the file gets the URL's own name.
    const urls = step.arguments.filter((arg) => /^https?:\/\//i.test(arg)).map((url) => url.replace(/[?#].*/s, ""));
    return written.length > 0 ? [...written.map(({ path }) => path), ...urls] : [];
  });
  return names.filter(isKnown).map((name) => ({ family: "download", key: past.trace(posix.basename(name)) }));
}

/** Whether one command downloads a script and runs it. The shell review marks such a script as undetermined code. */
export function runsWhatItFetched(context: StepContext): boolean {
  return context.step.undetermined === "code" && context.earlier().some(({ step }) => isDownload(step));
}

export function downloadsRunBy({ step }: StepContext, past: Past): readonly Mark[] {
  if (!past.has("download")) return [];
  const [program = ""] = step.words;
  const takesNoScript = step.arguments.some((arg) => /^(-[cemnp]|--check|--eval)$/.test(arg));
  const script = takesNoScript ? undefined : step.arguments.find((arg) => !arg.startsWith("-"));
  const file = interpreter.test(step.name) ? script : program.includes("/") ? program : undefined;
  return file === undefined ? [] : past.find("download", past.trace(posix.basename(file)));
}
