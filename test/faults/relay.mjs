import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP relay on loopback that can go silent, as a partitioned network does. */
export class Relay {
  #server = createServer({ noDelay: true }, (socket) => this.#join(socket));
  #sockets = new Set();
  #target;
  #silent = false;
  port = 0;

  /** Without a port to relay to, it hangs up on every caller. */
  static async to(target) {
    const relay = new Relay();
    relay.#target = target;
    await once(relay.#server.listen(0, "127.0.0.1"), "listening");
    relay.port = relay.#server.address().port;
    return relay;
  }

  silence() {
    this.#silent = true;
    for (const socket of this.#sockets) socket.pause();
  }

  /** What was held back arrives late, unless `reset` has dropped it. */
  heal() {
    this.#silent = false;
    for (const socket of this.#sockets) socket.resume();
  }

  reset() {
    for (const socket of this.#sockets) socket.destroy();
  }

  close() {
    this.#server.close();
    this.reset();
  }

  #join(near) {
    if (!this.#target) return near.destroy();
    const far = connect({ port: this.#target, host: "127.0.0.1", noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      this.#sockets.add(from);
      from.on("data", (bytes) => to.write(bytes)).on("error", () => {});
      from.on("close", () => {
        this.#sockets.delete(from);
        to.end();
      });
      if (this.#silent) from.pause();
    }
  }
}
