export interface ToolCall {
  /** `null` sends none, as Gemini may. */
  id?: string | null;
  name: string;
  input: unknown;
}

/** `input` counts all input tokens, the cached ones too. */
export interface Usage {
  input: number;
  output: number;
  cached: number;
}

export interface Turn {
  model: string;
  serial: number;
  text: string;
  calls: ToolCall[];
  usage: Usage | null;
}

/** What a request shows of its conversation. */
export interface Seen {
  tools: string[];
  userText: string;
  callsMade: number;
  results: { id?: string; content: unknown }[];
}

/** One vendor API, as the loopback model speaks it. */
export interface Dialect {
  name: "chat" | "responses" | "anthropic" | "gemini";
  path: RegExp;
  idPrefix: string;
  read(body: any): Seen;
  shell(command: string, tools: string[]): ToolCall;
  whole(turn: Turn): unknown;
  /** The server-sent events, each with its closing blank line. */
  stream(turn: Turn, body: any): string[];
}

export const data = (event: unknown) => `data: ${JSON.stringify(event)}\n\n`;
export const named = (event: any) => `event: ${event.type}\n${data(event)}`;
export const blocks = (content: any): any[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
export const textOf = (parts: any[]) => parts.map((part) => part.text ?? "").join("\n");

export function halves(text: string): [string, string] {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")];
}
