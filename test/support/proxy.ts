import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { onTestFinished, vi } from "vitest";

/** A company's proxy, named in this process's environment. Every tunnel ends at `target`. Gives the hosts asked for. */
export async function startProxy(target: string): Promise<string[]> {
  const asked: string[] = [];
  const proxy = createServer().on("connect", (request, client) => {
    asked.push(request.url!);
    const far = connect(Number(new URL(target).port), "127.0.0.1");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client
      .on("error", () => {})
      .pipe(far)
      .on("error", () => {})
      .pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  for (const name of ["http_proxy", "https_proxy", "no_proxy", "NO_PROXY"]) vi.stubEnv(name, undefined);
  for (const name of ["HTTP_PROXY", "HTTPS_PROXY"])
    vi.stubEnv(name, `http://127.0.0.1:${(proxy.address() as any).port}`);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    proxy.close();
  });
  return asked;
}
