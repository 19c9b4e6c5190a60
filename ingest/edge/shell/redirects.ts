import type { Redirection } from "unbash";
import type { Input } from "./invoke.js";
import { type Access, type Step, unknown } from "./step.js";
import { fieldsOf, textOf, wholeWord } from "./words.js";
import { pathIn, type World } from "./world.js";

/** The canonical name of a step that is a redirection. */
export const redirection = "redirect";

const streams = /^\/dev\/(null|stdin|stdout|stderr|tty|fd\/\d+)$/;

export const isStream = (path: string): boolean => streams.test(path);

/** What a command's redirections touch, as a step if they touch anything, and what its standard input becomes. */
export function readRedirects(
  redirects: readonly Redirection[],
  world: World,
  piped: Input,
): { step: Step | undefined; input: Input } {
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
        if (redirect.operator === "<")
          input = word.includes(unknown) || socket || path === "/dev/stdin" ? unknown : undefined;
        if (socket) hosts.push(socket);
        else if (!isStream(path))
          accesses.push({ mode: redirect.operator.includes(">") ? "write" : "read", path, deep: false });
      }
    }
  }
  if (accesses.length + hosts.length === 0) return { step: undefined, input };
  const actionClass = hosts.length > 0 ? "data_export" : "read_only";
  return { step: { name: redirection, actionClass, words: [], arguments: [], accesses, hosts }, input };
}
