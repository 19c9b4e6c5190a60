// The shell's own commands, the programs that run other programs, and those that run the machine.
import type { Program, Programs } from "./program.js";

const wrapper = (options: Program["options"] = {}): Program => ({ class: "read_only", operands: "command", options });

export const systemPrograms: Programs = {
  "echo, printf, pwd, true, false, :, test, [, sleep, date, seq, expr, tr, yes, which, type, whoami, id, uname, hostname":
    { class: "read_only", operands: "text" },
  "ps, pgrep, lsof, top, free, uptime, nproc, man, wait, jobs, clear": { class: "read_only", operands: "text" },
  "cd, pushd, popd, export, declare, typeset, local, readonly, unset, read, mapfile, readarray, getopts, let": {
    class: "read_only",
    operands: "text",
  },
  "set, shopt, shift, umask, ulimit, exit, return, break, continue, eval, trap, alias": {
    class: "read_only",
    operands: "text",
  },

  "nohup, builtin, setsid, busybox, caffeinate": wrapper(),
  command: { ...wrapper(), variants: [{ flags: "-v -V", operands: "text" }] },
  exec: wrapper({ "-a": "text" }),
  time: wrapper({ "-f --format": "text", "-o --output": "write" }),
  "nice, ionice, stdbuf": wrapper({ "-n -c -i -o -e --adjustment": "text" }),
  timeout: { ...wrapper({ "-s --signal -k --kill-after": "text" }), first: { role: "text" } },
  flock: { ...wrapper({ "-w --timeout -E": "text", "-c --command": "shell" }), first: { role: "write" } },
  watch: wrapper({ "-n --interval": "text" }),
  "xargs, parallel": wrapper({
    "-I -n -P -L -d -s -E -j --max-args --max-procs --delimiter": "text",
    "-a --arg-file": "read",
  }),
  // With no command, these print every variable, API keys included.
  env: {
    ...wrapper({ "-u --unset": "text", "-C --chdir": "folder", "-S --split-string": "shell" }),
    variants: [{ matching: /^(-0|--null)?$/, class: "security" }],
  },
  printenv: {
    class: "read_only",
    operands: "text",
    variants: [{ matching: /^(-0)?$|key|token|secret|password|lease/i, class: "security" }],
  },
  "sudo, doas, pkexec": {
    ...wrapper({ "-u --user -g --group -p -h -C": "text", "-D --chdir": "folder" }),
    class: "security",
  },
  su: { class: "security", operands: "text", options: { "-c --command": "shell" } },

  "kill, pkill, killall": {
    class: "write_low",
    operands: "text",
    variants: [{ matching: /\S -?1$/, class: "write_high" }],
  },
  "mkfs, mke2fs, mkswap, wipefs, fdisk, sfdisk, parted, blkdiscard, diskutil, shutdown, reboot, halt, poweroff": {
    class: "write_high",
    operands: "text",
  },
  crontab: {
    class: "security",
    variants: [
      { flags: "-r", class: "write_high" },
      { flags: "-l", class: "read_only" },
    ],
  },
  "systemctl, launchctl, service, mount, umount, chroot, iptables, nft, ufw, sysctl, setenforce, at": {
    class: "security",
  },
  "systemctl status, journalctl": { class: "read_only", operands: "text" },
  "security, secret-tool, pass, op, vault, gpg": { class: "security" },
  "useradd, userdel, usermod, adduser, groupadd, passwd, chpasswd, visudo, ssh-keygen, ssh-add, ssh-copy-id": {
    class: "identity",
  },
  "apt, dnf, yum, apk, brew": {
    class: "network_external",
    operands: "text",
    variants: [{ matching: /(^| )(remove|purge|autoremove|uninstall)( |$)/, class: "security" }],
  },
  openssl: { class: "unclassified", options: { "-out -keyout": "write" } },
};
