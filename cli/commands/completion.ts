import { Argument, type Command } from "commander";
import { handler, type Invocation } from "../invocation.js";

const shells = {
  bash: () => import("../completion/bash.js"),
  zsh: () => import("../completion/zsh.js"),
  fish: () => import("../completion/fish.js"),
};

export function register(program: Command): void {
  program
    .command("completion")
    .description("print a script with which your shell completes commands")
    .addArgument(new Argument("<shell>", "the shell that you use").choices(Object.keys(shells)))
    .action(handler((invocation) => completion(program, invocation)));
}

async function completion(program: Command, { args: [shell], print }: Invocation<unknown>): Promise<void> {
  const { placesIn } = await import("../completion/places.js");
  for (const [name, load] of Object.entries(shells)) {
    if (name !== shell) continue;
    const script = (await load()).script(placesIn(program));
    print({ shell, script }, () => [script]);
  }
}
