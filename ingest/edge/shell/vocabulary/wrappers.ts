// Programs that run other programs.
import { each, looks, type Program, type Programs } from "./program.js";

const wrapper = (options: Program["options"] = {}): Program => ({ class: "read_only", operands: "command", options });
/** One that has effects of its own, which are not known. */
const launcher = (options: Program["options"] = {}): Program => ({ ...wrapper(options), class: "unclassified" });
const ownOperand = { first: { role: "text" } } as const;
const privileged = (options: Program["options"] = {}): Program => ({
  ...wrapper(options),
  class: "security",
  prompts: "idle",
});
const runner: Program = {
  class: "write_low",
  operands: "command",
  options: { "-p --package --with --python --from --extra --group --project --filter": "text", "-c --call": "shell" },
};
const setsUp = (matching: RegExp): Program => ({ class: "unclassified", variants: [{ matching, printsSetup: true }] });

export const wrapperPrograms: Programs = {
  "nohup, builtin, setsid, busybox, toybox, caffeinate, unbuffer, chronic, noglob, nocorrect, fakeroot, eatmydata, arch":
    wrapper(),
  command: { ...wrapper(), variants: [{ flags: "-v -V", operands: "text" }] },
  exec: wrapper({ "-a": "text" }),
  time: wrapper({ "-f --format": "text", "-o --output": "write" }),
  "nice, ionice, stdbuf": wrapper({ "-n -c -i -o -e --adjustment --class": "text" }),
  timeout: { ...wrapper({ "-s --signal -k --kill-after": "text" }), ...ownOperand },
  "taskset, chrt, setarch, faketime": { ...launcher(), ...ownOperand },
  "numactl, prlimit, cpulimit, rlwrap, proxychains, proxychains4, torsocks, systemd-inhibit, dbus-run-session, cross-env":
    launcher({ "-l -N -m -C -f": "text" }),
  flock: { ...wrapper({ "-w --timeout -E": "text", "-c --command": "shell" }), first: { role: "write" } },
  watch: { ...wrapper({ "-n --interval": "text" }), joins: true },
  xargs: {
    ...wrapper({ "-I -J -n -P -L -d -s -E --max-args --max-procs --delimiter": "text", "-a --arg-file": "read" }),
    addsItems: true,
  },
  parallel: {
    ...wrapper({
      "-j -n -N -P -S --jobs --halt --timeout --delay --colsep": "text",
      "--joblog": "write",
      "-a --arg-file": "read",
    }),
    addsItems: true,
    joins: true,
  },
  // With no command, it prints every variable, API keys included.
  env: {
    ...wrapper({ "-u --unset -P": "text", "-C --chdir": "folder", "-S --split-string": "shell" }),
    variants: [
      {
        matching: /^(-0|--null)?$/,
        class: "security",
        instead: 'Print only the variable that you need, with "printenv NAME".',
      },
    ],
  },

  "strace, ltrace, dtruss, ktrace": launcher({ "-e -p -s -u -E -P -a -I -b": "text", "-o --output": "write" }),
  "valgrind, heaptrack, rr record, catchsegv": launcher(),
  [each("perf", "stat, record, trace")]: launcher({ "-e --event -F -p -r -C": "text", "-o --output": "write" }),
  "gdb, lldb": {
    ...launcher({ "-ex -x -o -p": "text" }),
    prompts: "always",
    variants: [{ flags: "-batch --batch", prompts: "never" }],
  },
  hyperfine: {
    class: "unclassified",
    operands: "shell",
    options: {
      "-w --warmup -r --runs -n -m -M --export-json --export-markdown": "text",
      "-p --prepare -s --setup -c --cleanup": "shell",
    },
  },
  concurrently: {
    class: "unclassified",
    operands: "shell",
    options: { "-n --names -c --prefix-colors -p -s --success": "text" },
  },
  "entr, watchexec": { ...launcher({ "-e --exts -w --watch -i": "text" }), joins: true },
  nodemon: { class: "unclassified", options: { "-x --exec": "shell" } },
  "xvfb-run": launcher({ "-s -n -e -f": "text" }),
  script: { ...launcher({ "-c --command": "shell" }), first: { role: "write" }, prompts: "idle" },
  "screen, dtach": {
    ...launcher({ "-S -c -p -t": "text" }),
    variants: [
      { flags: "-X", joins: true, ...ownOperand },
      { flags: "-d -ls -list" },
      { matching: /^/, prompts: "idle" },
    ],
  },
  tmux: {
    class: "unclassified",
    operands: "text",
    options: { "-L -S -f": "text" },
    variants: [{ matching: /^$|^a/, prompts: "always" }],
  },
  [each("tmux", "new, new-session, new-window, neww, split-window, splitw, respawn-pane, run-shell, send-keys, send")]:
    {
      ...launcher({ "-s -n -t -x -y -e -l -F": "text", "-c": "folder" }),
      joins: true,
    },
  "at, batch": {
    class: "security",
    operands: "text",
    interprets: "shell",
    first: { role: "text" },
    variants: [{ flags: "-l -c", ...looks }],
  },
  "systemd-run": privileged({ "-u --unit -p --property --on-active --on-calendar -E --uid": "text" }),

  "sudo, doas, pkexec, run0": {
    ...privileged({ "-u --user -g --group -p -h -C": "text", "-D --chdir": "folder" }),
    instead: "Try it without raising privileges.",
    variants: [{ flags: "-l -v -k -n", prompts: "never" }],
  },
  "su, sg": { class: "security", operands: "text", options: { "-c --command": "shell" }, prompts: "idle" },
  "runuser, setpriv, nsenter": privileged({ "-u -g -t --target": "text", "-c --command": "shell" }),
  "chroot, gosu, su-exec, ip netns exec": { ...privileged(), ...ownOperand },
  "unshare, firejail, proot, sandbox-exec": { ...launcher({ "--root -R -b": "text" }), prompts: "idle" },
  sshpass: privileged({ "-p -f": "text" }),
  "wsl, toolbox run, distrobox-host-exec, flatpak-spawn": { ...launcher({ "-d -u -c": "text" }), prompts: "idle" },

  "npx, bunx, uvx, npm exec, npm x, pnpm exec, pnpm dlx, yarn exec, yarn dlx, bun x, bundle exec, composer exec, corepack":
    runner,
  [each("uv poetry pipenv pdm hatch pipx rye pixi", "run")]: runner,
  [each("conda mamba micromamba", "run")]: launcher({ "-n --name -p --prefix": "text", "--cwd": "folder" }),
  [each("asdf pyenv rbenv nodenv fnm devbox opam", "exec")]: launcher({ "--using": "text" }),
  "direnv exec, mise exec, mise x, nvm exec, rustup run, aws-vault exec": {
    ...launcher({ "-c --command": "shell" }),
    ...ownOperand,
  },
  "dotenv, dotenv run, dotenvx run, env-cmd, doppler run, infisical run, volta run": launcher({
    "-e -f -c -p --config --project --env --node": "text",
  }),
  "vagrant ssh": {
    class: "unclassified",
    operands: "text",
    options: { "-c --command": "shell" },
    elsewhere: true,
    prompts: "idle",
  },
  "nix-shell": { class: "unclassified", operands: "text", options: { "--run --command": "shell" }, prompts: "idle" },

  "pyenv, rbenv, nodenv, goenv, jenv, plenv, starship, zoxide": setsUp(/^(virtualenv-)?init( |$)/),
  "fnm, opam, luarocks, docker-machine": setsUp(/^(env|path)( |$)/),
  "conda, mamba, micromamba": { ...setsUp(/^shell[. ]/), operands: "text" },
  "mise, rtx, direnv, devbox, pixi": setsUp(/^(activate|env|hook|export|shellenv|shell-hook)( |$)/),
  "ssh-agent, dircolors": setsUp(/^(-[sbk])?$/),
  "brew shellenv, register-python-argcomplete, poetry env activate": { ...looks, printsSetup: true },
};
