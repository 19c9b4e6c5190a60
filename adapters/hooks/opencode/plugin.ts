// This runs inside opencode. It posts each event to the ledger's socket. Whenever that gives no clear answer, it runs the
// installed command instead, which spools the event, starts the ledger, waits for an approval or denies the call.
import { type ChildProcess, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { connect } from "node:net";

interface Handler {
  readonly command: string;
  readonly isGated: boolean;
  readonly socket: string;
  readonly route: string;
  readonly lease: string;
}

/** Install puts this above the code. */
declare const handlers: Readonly<Record<string, Handler>>;

interface Call {
  readonly tool: string;
  readonly sessionID: string;
  readonly callID: string;
  readonly args?: unknown;
}

/** As much of opencode's events as is used here. */
interface BusEvent {
  readonly type: string;
  readonly properties: {
    readonly sessionID?: string;
    readonly info?: SessionInfo & {
      readonly sessionID?: string;
      readonly modelID?: string;
      readonly tokens?: unknown;
      readonly time?: { readonly completed?: number };
    };
    readonly part?: Call & {
      readonly type: string;
      readonly state?: { readonly status: string; readonly input: unknown; readonly error?: string };
    };
  };
}

interface SessionInfo {
  readonly id: string;
  readonly parentID?: string | undefined;
  readonly agent?: string | undefined;
}

interface Session extends SessionInfo {
  isAnnounced?: boolean;
  /** The tokens of the model calls since it was last idle, by their message's id. */
  readonly replies: Map<string, unknown>;
}

export async function EvidenceLedger({ directory, worktree }: { directory: string; worktree?: string }) {
  // Outside a git repository, the worktree is "/".
  const sender = new Sender(worktree && worktree !== "/" ? worktree : directory);
  const sessions = new Map<string, Session>();
  /** Inputs as the ledger saw them, until their calls end. */
  const inputs = new Map<string, unknown>();

  function sessionOf(id: string, info?: SessionInfo): Session {
    const session = sessions.get(id) ?? { id, parentID: info?.parentID, agent: info?.agent, replies: new Map() };
    sessions.set(id, session);
    return session;
  }

  /** A subagent has a session of its own. Its work belongs to the one at the top. */
  function rootOf(id: string): Session {
    const session = sessionOf(id);
    return session.parentID ? rootOf(session.parentID) : session;
  }

  function send(event: string, sessionID: string, facts: object = {}): Promise<string> {
    const root = rootOf(sessionID);
    const about = { session: root.id, cwd: directory };
    if (!root.isAnnounced && event !== "session.created")
      void sender.send("session.created", { ...about, isResumed: true });
    root.isAnnounced = true;
    const within =
      root.id === sessionID ? {} : { subagent: sessionOf(sessionID).agent ?? "subagent", subagentId: sessionID };
    return sender.send(event, { ...about, ...within, ...facts });
  }

  function sendEnd(event: string, { id, replies }: Session): Promise<string> {
    const sent = send(event, id, { replies: [...replies.values()] });
    replies.clear();
    return sent;
  }

  function ended({ tool, sessionID, callID, args }: Call): object {
    const asked = inputs.get(`${sessionID} ${callID}`);
    inputs.delete(`${sessionID} ${callID}`);
    return { tool, callID, args: args ?? asked };
  }

  return {
    async "chat.message"(
      { sessionID }: Pick<Call, "sessionID">,
      output: { message: { id: string }; parts: { type: string; text?: string; synthetic?: boolean }[] },
    ) {
      const parts = output.parts
        .filter(({ type, synthetic }) => type === "text" && !synthetic)
        .map(({ type, text }) => ({ type, text }));
      if (!sessionOf(sessionID).parentID)
        await send("chat.message", sessionID, { messageID: output.message.id, parts });
    },

    async "tool.execute.before"({ tool, sessionID, callID }: Call, { args }: { args: unknown }) {
      inputs.set(`${sessionID} ${callID}`, args);
      const reply = await send("tool.execute.before", sessionID, { tool, callID, args });
      if (reply !== "") throw new Error(JSON.parse(reply).deny);
    },

    async "tool.execute.after"(call: Call, result: unknown) {
      await send("tool.execute.after", call.sessionID, { ...ended(call), result });
    },

    async event({ event: { type, properties } }: { event: BusEvent }) {
      const { sessionID, info, part } = properties;
      if ((type === "session.created" || type === "session.updated") && info) {
        const { id, parentID } = sessionOf(info.id, info);
        if (type === "session.created" && !parentID) await send(type, id);
      } else if (type === "message.updated" && info?.sessionID && info.time?.completed) {
        const { id, modelID, tokens, time } = info;
        const root = rootOf(info.sessionID);
        root.replies.set(id, { session: root.id, id, reply: { modelID, tokens, time } });
      } else if (type === "message.part.updated" && part?.type === "tool" && part.state?.status === "error") {
        const args = inputs.get(`${part.sessionID} ${part.callID}`) ?? part.state.input;
        await send("tool.failed", part.sessionID, { ...ended({ ...part, args }), error: part.state.error });
      } else if (type === "session.idle" && sessionID && !sessionOf(sessionID).parentID) {
        await sendEnd(type, sessionOf(sessionID));
      }
    },

    async dispose() {
      sender.stopWaiting();
      await Promise.all(
        [...sessions.values()].filter(({ isAnnounced }) => isAnnounced).map((one) => sendEnd("dispose", one)),
      );
    },
  };
}

class Sender {
  readonly #startedIn: string;
  readonly #gating = new Set<ChildProcess>();
  /** opencode does not wait for its events, and they must reach the ledger in order. */
  #queue: Promise<unknown> = Promise.resolve();

  constructor(startedIn: string) {
    this.#startedIn = startedIn;
  }

  /** Gives the ledger's reply, which is empty unless a gated call is denied. */
  send(event: string, facts: object): Promise<string> {
    const handler = handlers[event];
    if (!handler) return Promise.resolve("");
    const payload = JSON.stringify({ event, ...facts });
    const answer = this.#queue.then(async () => (await this.#post(handler, payload)) ?? this.#run(handler, payload));
    // A call may wait hours for its approval, and the events of other calls go on meanwhile.
    if (!handler.isGated) this.#queue = answer;
    return answer;
  }

  stopWaiting(): void {
    for (const { pid } of this.#gating) {
      try {
        if (pid) process.kill(-pid);
      } catch {
        // It has just ended.
      }
    }
  }

  /**
   * Resolves with the reply, or undefined unless it is complete and has the status 200. An empty reply allows a call,
   * so its length is checked.
   */
  #post({ socket, route, lease, isGated }: Handler, payload: string): Promise<string | undefined> {
    return new Promise<string | undefined>((resolve) => {
      const headers = Object.entries({ "started-in": this.#startedIn, run: process.env.LEDGER_SESSION ?? "" })
        .filter(([, value]) => !/\p{Cc}/u.test(value))
        .map(([name, value]) => `ledger-${name}: ${value}`);
      const head = [
        ...[`POST ${route} HTTP/1.1`, "host: ledger", "connection: close", readFileSync(lease, "utf8").trim()],
        ...[...headers, "content-type: application/json", `content-length: ${Buffer.byteLength(payload)}`],
      ];
      const chunks: Buffer[] = [];
      const connection = connect(socket);
      const timer = setTimeout(() => connection.destroy(), isGated ? 5000 : 1000);
      connection.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", () => {});
      connection.on("close", () => {
        clearTimeout(timer);
        const [, top = "", body = ""] =
          /^(HTTP\/1\.1 200 .*?\r\n)\r\n(.*)$/s.exec(Buffer.concat(chunks).toString()) ?? [];
        const length = /^content-length: (\d+)\r$/im.exec(top)?.[1];
        resolve(Number(length) === Buffer.byteLength(body) ? body : undefined);
      });
      connection.write(`${head.join("\r\n")}\r\n\r\n${payload}`);
    }).catch(() => undefined);
  }

  #run({ command, isGated }: Handler, payload: string): Promise<string> {
    const denial = (why: string): string =>
      isGated
        ? JSON.stringify({ deny: why.trim() || "Evidence Ledger denied this call, because its hook could not run." })
        : "";
    return new Promise<string>((resolve) => {
      const env = { ...process.env, LEDGER_STARTED_IN: this.#startedIn };
      // In a group of its own, so that all of it can be stopped.
      const child = spawn("/bin/sh", ["-c", command], { env, detached: true });
      if (isGated) this.#gating.add(child);
      const printed = { out: "", err: "" };
      child.stdout.setEncoding("utf8").on("data", (text: string) => (printed.out += text));
      child.stderr.setEncoding("utf8").on("data", (text: string) => (printed.err += text));
      child.stdin.on("error", () => {}).end(payload);
      child.on("error", () => resolve(denial("")));
      child.on("close", (code) => {
        this.#gating.delete(child);
        resolve(code === 0 ? printed.out : denial(printed.err));
      });
    }).catch(() => denial(""));
  }
}
