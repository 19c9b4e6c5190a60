import { expect, test } from "vitest";
import { loginIn, withoutLogin } from "./connection.js";

test.for([
  ["nats://one:4222", "nats://one:4222", undefined],
  ["nats://me:a%40b@one:4222", "nats://one:4222", { user: "me", pass: "a@b" }],
  ["tls://me:a@b/c:100%@one:4222", "tls://one:4222", { user: "me", pass: "a@b/c:100%" }],
  ["nats://me:a//b@one", "nats://one", { user: "me", pass: "a//b" }],
  ["me:word@one:4222", "one:4222", { user: "me", pass: "word" }],
  ["nats://word@one:4222", "nats://one:4222", { token: "word" }],
  ["nats://one, nats://me:word@two", "nats://one, nats://two", { user: "me", pass: "word" }],
] as const)("the login of %s is used, and never shown", ([url, shown, login]) => {
  expect([withoutLogin(url), loginIn(url)]).toEqual([shown, login]);
});
