// A seccomp filter for the few ways out that no namespace closes. The format is classic BPF: see seccomp(2).
import { constants } from "node:os";

const processors: Partial<Record<string, { audit: number; socket: number; ioctl: number; keyring: number[] }>> = {
  x64: { audit: 0xc000003e, socket: 41, ioctl: 16, keyring: [248, 249, 250] },
  arm64: { audit: 0xc00000b7, socket: 198, ioctl: 29, keyring: [217, 218, 219] },
};

/** io_uring can open a socket without the `socket` call. */
const ioUringSetup = 425;
/** From here on, the numbers are those of the x32 calling convention. */
const firstX32Call = 0x40000000;
/** The address family that connects a virtual machine to its host. Network namespaces do not restrict it. */
const vsock = 40;
/** TIOCSTI and TIOCLINUX type into a terminal. */
const typing = [0x5412, 0x541c];

type Instruction = readonly [code: number, ifTrue: number, ifFalse: number, operand: number];

const offsets = { call: 0, processor: 4, firstArgument: 16, secondArgument: 24 };
const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const allow: Instruction = [0x06, 0, 0, 0x7fff0000];
const fail = (errno: number): Instruction => [0x06, 0, 0, 0x00050000 | errno];
const when = (value: number, ...then: Instruction[]): Instruction[] => [[0x15, 0, then.length, value], ...then];
const unless = (value: number, then: Instruction): Instruction[] => [[0x15, 1, 0, value], then];
const from = (value: number, then: Instruction): Instruction[] => [[0x35, 0, 1, value], then];

/** Nothing on a processor whose numbers are not known here. */
export function systemCallFilter(): Buffer | undefined {
  const numbers = processors[process.arch];
  if (!numbers) return undefined;
  const { ENOSYS, EPERM, EAFNOSUPPORT } = constants.errno;
  const program = [
    load(offsets.processor),
    ...unless(numbers.audit, fail(ENOSYS)),
    load(offsets.call),
    ...from(firstX32Call, fail(ENOSYS)),
    // The session's keyring may hold the user's Kerberos tickets and disk keys.
    ...[ioUringSetup, ...numbers.keyring].flatMap((call) => when(call, fail(ENOSYS))),
    ...when(numbers.socket, load(offsets.firstArgument), ...when(vsock, fail(EAFNOSUPPORT)), allow),
    ...when(numbers.ioctl, load(offsets.secondArgument), ...typing.flatMap((one) => when(one, fail(EPERM))), allow),
    allow,
  ];
  const bytes = Buffer.alloc(8 * program.length);
  for (const [place, [code, ifTrue, ifFalse, operand]] of program.entries()) {
    bytes.writeUInt16LE(code, 8 * place);
    bytes.set([ifTrue, ifFalse], 8 * place + 2);
    bytes.writeUInt32LE(operand, 8 * place + 4);
  }
  return bytes;
}
