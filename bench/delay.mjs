// delay.mjs PORT MILLIS: a relay on loopback that holds every chunk for so long, in each direction. It prints its port.
import { connect, createServer } from "node:net";

const [port, millis] = process.argv.slice(2).map(Number);
const relay = createServer({ noDelay: true }, (near) => {
  const far = connect({ port, host: "127.0.0.1", noDelay: true });
  for (const [from, to] of [
    [near, far],
    [far, near],
  ]) {
    from.on("data", (bytes) => setTimeout(() => to.write(bytes), millis)).on("error", () => {});
    from.on("close", () => setTimeout(() => to.end(), millis));
  }
}).listen(0, "127.0.0.1", () => console.log(relay.address().port));
process.stdin.resume().on("end", () => process.exit());
