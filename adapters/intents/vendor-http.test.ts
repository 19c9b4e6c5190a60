import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { dispatchOf } from "./credentials.js";
import { simulateVendor } from "./harness/vendor.js";
import { bearer, type Exchange, exchange } from "./vendor-http.js";

async function desk(base = "") {
  const vendor = await simulateVendor({ answer: () => ({ body: {} }) });
  onTestFinished(() => vendor.close());
  const ask = (wanted: Omit<Exchange<unknown>, "reply">) =>
    exchange(
      { name: "Desk", url: vendor.url + base, headers: bearer },
      dispatchOf("secret://user/desk", () => vendor.token, 30_000),
      { ...wanted, reply: z.unknown() },
    );
  return { vendor, ask };
}

test.for([{ method: "DELETE" }, { method: "POST", form: { to: "ada" } }] as const)(
  "a write with no JSON body may have happened once it is sent: %j",
  async (write) => {
    const { vendor, ask } = await desk();
    for (const fault of ["cut", { status: 500, acts: true }] as const) {
      vendor.inject(fault);
      await expect(ask({ path: "/t/1", ...write })).rejects.toMatchObject({ circumstances: { uncertain: true } });
    }
    expect(vendor.effects).toBe(2);
    await vendor.close();
    await expect(ask({ path: "/t/1", ...write })).rejects.toThrow("was not reached");
  },
);

test("the queries of the vendor's url, the path and the request are all sent", async () => {
  const { vendor, ask } = await desk("/v1/?api-version=7");
  await ask({ path: "/tickets?tag=a", query: { page: "2" } });
  const { path, query } = vendor.requests[0] ?? {};
  expect([path, `${query}`]).toEqual(["/v1/tickets", "tag=a&api-version=7&page=2"]);
});
