/** Is given the data of each event in pieces, and then told that the event has ended. */
export interface EventSink {
  add(piece: string): void;
  end(): void;
}

const field = "data:";

/** Splits a stream into server-sent events. Unlike the libraries for this, it never holds a line, which can be any length. */
export class ServerSentEvents {
  readonly #sink: EventSink;
  /** The first characters of the current line, which say whether it holds data. */
  #start = "";
  #hasData = false;
  #endedInReturn = false;

  constructor(sink: EventSink) {
    this.#sink = sink;
  }

  write(text: string): void {
    if (text === "") return;
    const lines = (this.#endedInReturn ? text.replace(/^\n/, "") : text).split(/\r\n?|\n/);
    this.#endedInReturn = text.endsWith("\r");
    for (const [place, line] of lines.entries()) {
      if (place > 0) this.#endLine();
      this.#continueLine(line);
    }
  }

  /** Some servers leave out the blank line after their last event. */
  end(): void {
    this.#endLine();
    this.#endLine();
  }

  #continueLine(text: string): void {
    const missing = field.length - this.#start.length;
    this.#start += text.slice(0, missing);
    if (this.#start !== field) return;
    if (missing > 0 && this.#hasData) this.#sink.add("\n");
    this.#hasData = true;
    this.#sink.add(text.slice(missing));
  }

  #endLine(): void {
    if (this.#start === "" && this.#hasData) {
      this.#hasData = false;
      this.#sink.end();
    }
    this.#start = "";
  }
}
