// A webhook's receiver on loopback.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { text } from "node:stream/consumers";

export interface Received {
  path: string;
  headers: Record<string, string>;
  text: string;
  body: any;
  status: number;
  at: number;
}

export class Receiver {
  readonly all: Received[] = [];
  /** The status and headers of the reply to a message. */
  answer: (body: any) => [number, Record<string, string>?] = () => [200];
  #server!: Server;

  async start(): Promise<this> {
    this.#server = createServer(async (request, response) => {
      const sent = await text(request);
      const body = JSON.parse(sent);
      const [status, headers] = this.answer(body);
      this.all.push({ path: request.url!, headers: request.headers as any, text: sent, body, status, at: Date.now() });
      response.writeHead(status, headers).end("ok");
    });
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return this;
  }

  url(path: string): string {
    return `http://127.0.0.1:${(this.#server.address() as any).port}${path}`;
  }

  /** The messages that it took at one path. */
  taken(path: string): Received[] {
    return this.all.filter((one) => one.path === path && one.status === 200);
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }
}
