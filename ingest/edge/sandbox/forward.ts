import { type IncomingMessage, type RequestOptions, type ServerResponse, request as send } from "node:http";
import { pipeline } from "node:stream";

/** Passes one request on with some of its headers replaced. If that fails, the caller is hung up on. */
export function forward(request: IncomingMessage, response: ServerResponse, to: RequestOptions): void {
  const { method, url: path } = request;
  const headers = { ...request.headers, ...to.headers, connection: "close" };
  try {
    const onward = send({ ...to, method, path, headers, agent: false }, (reply) =>
      pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.headers), () => {}),
    );
    onward.on("error", () => response.destroy());
    response.on("close", () => onward.destroy());
    request.pipe(onward);
  } catch {
    response.destroy();
  }
}
