import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startProxy } from "../test/support/proxy.js";
import { type HttpRequest, httpRequest } from "./http-client.js";

let local = "";
const server = createServer(({ url, headers }, response) => {
  if (url === "/moved") response.writeHead(302, { location: "/" }).end();
  else if (url === "/loop") response.writeHead(302, { location: "/loop" }).end();
  else if (url === "/endless") response.write("x".repeat(2000));
  else response.end(headers.host);
});

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  local = `127.0.0.1:${(server.address() as any).port}`;
});
afterAll(() => void server.close().closeAllConnections());

const get = (address: string, more: Partial<HttpRequest> = {}) =>
  httpRequest(`http://${address}`, { signal: new AbortController().signal, maxReplyBytes: 1000, ...more });

test("a request goes through the environment's proxy, unless it is for this machine", async () => {
  const asked = await startProxy(`http://${local}`);
  for (const host of ["far.invalid", local]) expect(`${(await get(host)).body}`).toBe(host);
  expect(asked).toEqual(["far.invalid:80"]);
});

test("a redirect is followed only on request, and not for ever", async () => {
  expect((await get(`${local}/moved`)).status).toBe(302);
  expect((await get(`${local}/moved`, { followsRedirects: true })).status).toBe(200);
  await expect(get(`${local}/loop`, { followsRedirects: true })).rejects.toMatchObject({ code: "bad_redirect" });
});

test("a reply that never ends is stopped by its size or its time, or is not read", async () => {
  await expect(get(`${local}/endless`)).rejects.toMatchObject({ code: "too_large" });
  const slow = get(`${local}/endless`, { maxReplyBytes: 1e6, signal: AbortSignal.timeout(50) });
  await expect(slow).rejects.toMatchObject({ code: "timed_out" });
  expect((await get(`${local}/endless`, { maxReplyBytes: 0 })).status).toBe(200);
});

test("the body is held back until there is a connection, and the caller can still stop it", async () => {
  const closed = createServer();
  await once(closed.listen(0, "127.0.0.1"), "listening");
  const { port } = closed.address() as any;
  await once(closed.close(), "close");
  const beforeBody = () => {
    throw new Error("too late");
  };
  await expect(get(`127.0.0.1:${port}`, { body: "x", beforeBody })).rejects.toMatchObject({ code: "ECONNREFUSED" });
  await expect(get(local, { body: "x", beforeBody })).rejects.toThrow("too late");
});
