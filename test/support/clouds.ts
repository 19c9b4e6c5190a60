// Bedrock and Vertex AI on loopback. Each checks its login, and passes the request on to the scripted model.
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import { Sha256 } from "@aws-crypto/sha256-js";
import { SignatureV4 } from "@smithy/signature-v4";

export const awsLogin = {
  AWS_ACCESS_KEY_ID: "AKIAMADEUPMADEUP0000",
  AWS_SECRET_ACCESS_KEY: "made-up-aws-secret-for-the-mock",
  AWS_SESSION_TOKEN: "made-up-aws-session-for-the-mock",
  AWS_REGION: "eu-west-1",
  AWS_EC2_METADATA_DISABLED: "true",
};

/** `model` is the scripted model's address. `logins` has the login of each model call, with "signed" for a good signature. */
export async function startClouds(model: string) {
  const logins: string[] = [];
  const server = createServer(async (request, response) => {
    const { url = "", headers } = request;
    const bytes = await buffer(request);
    const [, name, verb] =
      /\/models?\/([^/]+)[/:](invoke[\w-]*|\w*[rR]awPredict|\w*[gG]enerateContent)(?:\?|$)/.exec(url) ?? [];
    const isSigned = headers.authorization?.startsWith("AWS4");
    if (isSigned && !(await hasGoodSignature(request, bytes))) return void response.writeHead(403).end("{}");
    if (!name || !verb) return void response.writeHead(404).end("{}");
    logins.push(isSigned ? "signed" : String(headers.authorization ?? headers["x-goog-api-key"]));

    const stream = /stream/.test(verb);
    // Both clouds answer with the model's plain name.
    const claude = { ...JSON.parse(`${bytes}`), stream, model: /claude-[\w-]+/.exec(name)?.[0] ?? "claude-sonnet-4-6" };
    const [path, body] = verb.endsWith("Content") ? [url, `${bytes}`] : ["/v1/messages", JSON.stringify(claude)];
    const reply = await fetch(model + path, { method: "POST", body });
    const text = await reply.text();
    if (verb !== "invoke-with-response-stream")
      return void response.writeHead(200, { "content-type": reply.headers.get("content-type")! }).end(text);
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
    response.end(Buffer.concat([...text.matchAll(/^data: (.*)$/gm)].map(([, event]) => chunkFrame(event!))));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => void server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${(server.address() as any).port}`, logins, close };
}

/** Signs the request again with Amazon's own signer, which the gateway does not use. */
async function hasGoodSignature({ url = "", method = "", headers }: IncomingMessage, body: Buffer): Promise<boolean> {
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization!)![1]!.split(";");
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_SESSION_TOKEN: sessionToken,
  } = awsLogin;
  const credentials = { accessKeyId, secretAccessKey, sessionToken };
  const signer = new SignatureV4({
    service: "bedrock",
    region: awsLogin.AWS_REGION,
    credentials,
    sha256: Sha256,
    applyChecksum: false,
  });
  const { pathname: path, searchParams } = new URL(url, "http://127.0.0.1");
  const covered = Object.fromEntries(names.map((name) => [name, String(headers[name])]));
  const signingDate = new Date(String(headers["x-amz-date"]).replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:"));
  const request = {
    protocol: "http:",
    hostname: "",
    method,
    path,
    query: Object.fromEntries(searchParams),
    headers: covered,
    body,
  };
  return (
    names.includes("host") &&
    (await signer.sign(request, { signingDate })).headers.authorization === headers.authorization
  );
}

export function chunkFrame(event: string): Buffer {
  return frame({ ":message-type": "event", ":event-type": "chunk" }, { bytes: Buffer.from(event).toString("base64") });
}

export function frame(headers: Record<string, string>, payload: object): Buffer {
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const checked = (bytes: Buffer) => Buffer.concat([bytes, word(crc32(bytes))]);
  const texts = Object.entries(headers).map(
    ([name, value]) => `${String.fromCharCode(name.length)}${name}\x07\0${String.fromCharCode(value.length)}${value}`,
  );
  const [head, body] = [Buffer.from(texts.join("")), Buffer.from(JSON.stringify(payload))];
  return checked(
    Buffer.concat([checked(Buffer.concat([word(16 + head.length + body.length), word(head.length)])), head, body]),
  );
}
