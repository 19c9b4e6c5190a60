// One person's computer in the guides: a home folder of its own, and a terminal in which commands are typed.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { spawn } from "@lydell/node-pty";
import { findProgram } from "./outside.js";

export interface Typed {
  code: number;
  /** All that the terminal showed, with the computer's home as /home/NAME. */
  output: string;
}

export class Computer {
  readonly home: string;
  readonly env: Record<string, string>;
  /** The working folder. */
  folder: string;
  /** What the person pastes when they are asked for an invitation. */
  invitation = "";
  #lastCode = 0;

  /** `scratch/bin` holds the commands `ledger` and `claude`. */
  constructor(
    readonly scratch: string,
    readonly name: string,
  ) {
    this.home = join(scratch, "home", name);
    this.folder = this.home;
    mkdirSync(this.home, { recursive: true });
    const broker = process.env.LEDGER_NATS_SERVER ?? findProgram("nats-server");
    this.env = {
      HOME: this.home,
      PATH: `${join(scratch, "bin")}:/usr/bin:/bin`,
      TERM: "dumb",
      LEDGER_GATEWAY_PORT: "0",
      LEDGER_BRIDGE_PORT: "0",
      LEDGER_NATS_PORT: "0",
      ...(broker && { LEDGER_NATS_SERVER: broker }),
    };
  }

  /** Types a command, and answers its questions. `$?` is the exit code of the command before it. */
  type(command: string, variables: Record<string, string> = {}): Promise<Typed> {
    // A terminal can drop the last output of a program that exits, so the shell stays until its last line has been read.
    const script = `set -o pipefail; (exit ${this.#lastCode}); ${command}\necho "[exit $?]"; read`;
    const env = { ...this.env, ...variables };
    const terminal = spawn("bash", ["-c", script], { name: "dumb", cols: 200, cwd: this.folder, env });
    let [shown, answered] = ["", 0];
    return new Promise((resolve, reject) => {
      terminal.onExit(() => reject(new Error(`the shell ended during "${command}": ${shown}`)));
      terminal.onData((text) => {
        shown += text;
        const screen = stripVTControlCharacters(shown).replaceAll("\r", "");
        const end = /\[exit (\d+)\]\n$/.exec(screen);
        const answer = end ? "" : this.#answerTo(screen.slice(answered));
        if (answer === undefined) return;
        answered = screen.length;
        terminal.write(`${answer}\r`);
        if (!end) return;
        this.#lastCode = Number(end[1]);
        resolve({ code: this.#lastCode, output: screen.slice(0, end.index).replaceAll(this.scratch, "") });
      });
    });
  }

  #answerTo(screen: string): string | undefined {
    if (screen.endsWith("[y/N] ")) return "y";
    if (screen.endsWith("Paste the invitation: ")) return this.invitation;
    return /(passphrase[^\n:]*|Again): $/i.test(screen) ? "a made-up passphrase" : undefined;
  }
}
