// Dangers that come from the shell's syntax and not from one program's arguments, such as a fork bomb.
import { type Command, forEachChild, type SyntaxNode, type WordPart } from "unbash";
import type { World } from "./world.js";

/** A loop that never ends, and starts a job in the background on each turn without pausing. */
export function spawnsWithoutEnd(node: SyntaxNode): boolean {
  if (node.type === "ArithmeticFor") return !node.test && spawnsFreely(node.body);
  if (node.type !== "While") return false;
  const test = node.clause.commands.at(-1)?.command;
  const text = test?.type === "Command" ? [test.name, ...test.args].map((word) => word?.text).join(" ") : "";
  const always = node.kind === "while" ? /^(true|:|\[ (1|true) \])$/ : /^false$/;
  return always.test(text) && spawnsFreely(node.body);
}

function spawnsFreely(body: SyntaxNode): boolean {
  const seen = { job: false, brake: false };
  const visit = (node: SyntaxNode): void => {
    const name = node.type === "Command" ? (node.name?.text ?? "") : "";
    if ((node.type === "Statement" && node.background) || name === "setsid") seen.job = true;
    else if (/^(wait|sleep|break|exit|return|read)$/.test(name)) seen.brake = true;
    else forEachChild(node, (child) => void visit(child));
  };
  visit(body);
  return seen.job && !seen.brake;
}

const secretVariable =
  /\$\{?((?:[A-Z\d]+_)*(?:(?:API|ACCESS|SECRET|PRIVATE)_KEY|TOKEN|SECRET|PASSWORD))\b(?!:?\+|:0:\d\})/;

/** An `echo` of a variable from the environment whose name says that it is a credential. */
export function printsSecret({ name, args }: Command, world: World): boolean {
  if (name?.text !== "echo" && name?.text !== "printf") return false;
  return args
    .flatMap((arg) => (arg.type === "Word" ? (arg.parts ?? []) : []))
    .flatMap((part): readonly WordPart[] => (part.type === "DoubleQuoted" ? part.parts : [part]))
    .filter(({ type }) => type === "SimpleExpansion" || type === "ParameterExpansion")
    .some(({ text }) => {
      const variable = secretVariable.exec(text)?.[1];
      return variable !== undefined && !Object.hasOwn(world.variables, variable);
    });
}

/** Programs run the value of these variables as a command line. */
export const holdsCommand =
  /^(GIT_(SSH_COMMAND|EDITOR|SEQUENCE_EDITOR|PAGER|EXTERNAL_DIFF)|PAGER|EDITOR|VISUAL|PROMPT_COMMAND)=(.+)/s;
