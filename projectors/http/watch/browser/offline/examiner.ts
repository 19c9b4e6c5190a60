import type { Answer, Asked, Calls } from "./messages.js";

/** The bundled worker.ts. The build puts it here, so that the page stays one file. */
declare const workerSource: string;

const workerUrl = URL.createObjectURL(new Blob([workerSource], { type: "text/javascript" }));

/** The page's end of one worker. Each file and key gets a new one, so nothing carries over. */
export class Examiner {
  readonly #worker = new Worker(workerUrl);
  readonly #broken = new Promise<never>((_, reject) => {
    this.#worker.onerror = () =>
      reject(new Error('this browser could not run the check. Use "ledger verify --bundle FILE --key KEY".'));
  });

  constructor(onProgress: (share: number) => void) {
    this.#worker.onmessage = ({ data }) => onProgress(data.progress);
  }

  ask<Name extends keyof Calls>(name: Name, asked: Asked<Name>): Promise<Answer<Name>> {
    const { port1, port2 } = new MessageChannel();
    this.#worker.postMessage({ name, asked }, [port2]);
    const answered = new Promise<Answer<Name>>((resolve, reject) => {
      port1.onmessage = ({ data }) => {
        port1.close();
        if ("problem" in data) reject(new Error(data.problem));
        else resolve(data.result);
      };
    });
    return Promise.race([answered, this.#broken]);
  }

  close(): void {
    this.#worker.terminate();
  }
}
