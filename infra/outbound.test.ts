import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { startProxy } from "../test/support/proxy.js";
import { fetchOutside } from "./outbound.js";

test("a request goes through the environment's proxy, unless it is for this machine", async () => {
  const server = createServer((request, response) => response.end(request.headers.host));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const local = `127.0.0.1:${(server.address() as any).port}`;
  const asked = await startProxy(`http://${local}`);
  for (const host of ["far.invalid", local]) expect(await (await fetchOutside(`http://${host}`, {})).text()).toBe(host);
  expect(asked).toEqual(["far.invalid:80"]);
});
