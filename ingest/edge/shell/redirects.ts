import type { Redirection } from "unbash";
import { type Access, type Input, type Step, terminal, unknown } from "./step.js";
import { fieldsOf, textOf, wholeWord } from "./words.js";
import { pathIn, type World } from "./world.js";

/** The canonical name of a step that is a redirection. */
export const redirection = "redirect";

const streams = /^\/dev\/(null|stdin|stdout|stderr|tty|fd\/\d+)$/;

export const isStream = (path: string): boolean => streams.test(path);

export interface Redirected {
  /** What they touch, if they touch anything. */
  readonly step: Step | undefined;
  readonly input: Input;
  /** The files that standard output goes to. */
  readonly outputs: readonly { readonly path: string; readonly appends: boolean }[];
}

/** `contentOf` gives what an earlier step wrote to a file. */
export function readRedirects(
  redirects: readonly Redirection[],
  world: World,
  piped: Input,
  contentOf: (path: string) => string | undefined,
): Redirected {
  const outputs: Redirected["outputs"][number][] = [];
  let input = piped;
  const accesses: Access[] = [];
  const hosts: string[] = [];
  for (const redirect of redirects) {
    if (redirect.type === "HereDoc")
      input = redirect.body.parts ? textOf(redirect.body.parts, world) : redirect.body.text;
    else if (redirect.type === "HereString") input = redirect.target && wholeWord(redirect.target, world);
    else {
      for (const word of redirect.target ? fieldsOf(redirect.target, world) : []) {
        if (redirect.operator.endsWith("&") && /^(\d+-?|-)$/.test(word)) continue;
        const path = pathIn(world, word);
        const socket = /^\/dev\/(?:tcp|udp)\/([^/]*)/.exec(path)?.[1];
        const { operator, descriptor } = redirect;
        if (operator === "<" || operator === "<>") {
          const isHidden = word.includes(unknown) || socket || /^\/(dev\/(stdin|fd)|proc\/)/.test(path);
          input = isHidden ? unknown : /^\/dev\/(tty|pts)/.test(path) ? terminal : contentOf(path);
        } else if (operator.includes(">") && (descriptor?.type !== "FileDescriptor" || descriptor.value === 1))
          outputs.push({ path, appends: operator.endsWith(">>") });
        if (socket) hosts.push(socket);
        else if (!isStream(path))
          accesses.push({ mode: redirect.operator.includes(">") ? "write" : "read", path, deep: false });
      }
    }
  }
  if (accesses.length + hosts.length === 0) return { step: undefined, input, outputs };
  const actionClass = hosts.length > 0 ? "data_export" : "read_only";
  return { step: { name: redirection, actionClass, words: [], arguments: [], accesses, hosts }, input, outputs };
}
