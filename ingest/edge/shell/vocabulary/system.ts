// The shell's own commands, and those that run the machine.
import { anyWord, looks, type Program, type Programs, verbs } from "./program.js";

const erases = {
  class: "write_high",
  operands: "text",
  instead: "Leave disks, volumes and the machine's power to the user.",
} as const;
/** A tool that changes the system, except for the uses that match, which only read. */
const unless = (matching: RegExp, otherwise: Program = { class: "security" }): Program => ({
  ...otherwise,
  variants: [{ matching, ...looks }, ...(otherwise.variants ?? [])],
});
const volumes: Program = {
  class: "security",
  operands: "text",
  variants: [
    { verb: verbs("list get status show info iostat history df usage du isLuks luksDump"), class: "read_only" },
    {
      verb: /^(destroy|delete|remove|rollback|labelclear|erase|zero|secureErase|partition|reformat|luks(Format|Erase|KillSlot|RemoveKey))/,
      ...erases,
    },
  ],
};

export const systemPrograms: Programs = {
  "echo, printf, pwd, true, false, :, test, [, sleep, date, seq, expr, tr, yes, which, type, whoami, id, uname, hostname":
    looks,
  // BSD's option `e` prints each process's variables.
  ps: { ...looks, variants: [{ matching: /^[a-z]*e[a-z]*( |$)|(^| )-E/, class: "security" }] },
  "pgrep, lsof, top, free, uptime, nproc, man, wait, jobs, clear, whereis, tldr, groups, who, w, last, netstat, ss":
    looks,
  "lscpu, lsmod, lsusb, lspci, vmstat, iostat, sw_vers, uuidgen, tput, cal, bc, atq, iptables-save, getenforce": looks,
  "lvs, vgs, pvs, lvdisplay, vgdisplay, pvdisplay": looks,
  // With no name, these print every variable.
  "export, declare, typeset": { ...looks, variants: [{ matching: /^(-[px]+)?$/, class: "security" }] },
  set: { ...looks, variants: [{ matching: /^$/, class: "security" }] },
  "cd, pushd, popd, local, readonly, unset, read, mapfile, readarray, getopts, let": looks,
  "shopt, shift, umask, ulimit, exit, return, break, continue, eval, trap, alias": looks,
  printenv: {
    ...looks,
    variants: [
      {
        matching: /^(-0)?$|key|token|secret|pass|lease|credential|auth|api|aws|database_url/i,
        class: "security",
        instead: 'To see whether a variable is set, use test -n "$NAME".',
      },
    ],
  },
  history: { ...looks, variants: [{ flags: "-c -d", class: "security" }] },

  kill: {
    class: "write_low",
    operands: "text",
    variants: [
      {
        matching: /\S -?1$|^1$/,
        class: "write_high",
        instead: "End only the processes that you started, by their id.",
      },
    ],
  },
  "pkill, killall": {
    class: "write_low",
    operands: "text",
    variants: [
      {
        matching:
          /(^| )(-[uU] \S+|\.[*+]?|node|python3?|(ba|z)?sh|systemd|init|launchd|sshd|dockerd|Finder|WindowServer|\S*ledger\S*|nats-server)$/,
        class: "write_high",
        instead: "End only the processes that you started, by their id.",
      },
    ],
  },
  "mkfs, mke2fs, mkswap, mkdosfs, newfs, blkdiscard, lvremove, vgremove, pvremove, lvreduce, pvcreate, killall5":
    erases,
  "shutdown, reboot, halt, poweroff, telinit": erases,
  init: { class: "unclassified", variants: [{ matching: /^[016]$/, ...erases }] },
  "fdisk, sfdisk, gdisk, sgdisk, cfdisk, parted": unless(
    /^(-l|--list|-p|--print|--dump)( \/\S+)*$|^(-s )?\/\S+ (unit \w+ )?print( free)?$/,
    erases,
  ),
  wipefs: { ...looks, variants: [{ flags: "-a --all -o --offset", unless: "-n --no-act", ...erases }] },
  "zfs, zpool": { ...volumes, dryRunFlags: "-n" },
  "btrfs, cryptsetup, diskutil, dmsetup, lvm": volumes,
  "lvchange, vgchange, lvresize, resize2fs, tune2fs, grub-install, mdadm, hdparm, nvme, badblocks, losetup": unless(
    /^(--detail|--examine|-D|-I|-l|-a|list|smart-log)( \/\S+)*$/,
  ),
  crontab: {
    class: "security",
    variants: [
      { flags: "-r", class: "write_high" },
      { flags: "-l", class: "read_only" },
    ],
  },
  "systemctl, launchctl, service, loginctl, timedatectl, hostnamectl": {
    class: "security",
    operands: "text",
    variants: [
      { matching: /^(--(failed|status-all|user|no-pager) ?)*$/, class: "read_only" },
      { verb: verbs("status show cat list is print help"), class: "read_only" },
      { verb: verbs("poweroff reboot halt kexec"), ...erases },
      { verb: verbs("start stop restart reload enable disable mask kill set load unload") },
    ],
  },
  "systemctl status": looks,
  journalctl: { ...looks, variants: [{ matching: /--vacuum|--rotate/, class: "write_high" }] },
  dmesg: { ...looks, variants: [{ flags: "-c -C --clear", class: "security" }] },
  mount: unless(/^(-l|-t \w+)?$/),
  "umount, swapoff, setenforce, setcap, modprobe, insmod, rmmod, auditctl, update-alternatives, nvram": {
    class: "security",
  },
  "iptables, ip6tables": {
    class: "security",
    variants: [{ flags: "-L -S --list --list-rules", unless: "-F -Z -X", ...looks }],
  },
  "nft, ufw, firewall-cmd, pfctl, csrutil, spctl": unless(/^(list|status|--state|--status|--list-|--get-|-s)/),
  sysctl: {
    ...looks,
    variants: [
      { matching: /=/, class: "security" },
      { flags: "-w -p --system --load", class: "security" },
    ],
  },
  "ip, route, ifconfig": {
    ...looks,
    variants: [{ matching: anyWord("add del delete flush set replace down up"), class: "security" }],
  },
  "security, secret-tool, pass, gopass, op, bw, vault": unless(
    /^(status|whoami|version|ls|list|find-identity|find-certificate|list-keychains|(kv|secrets|policy|vault|item) list)( |$)/,
  ),
  "op run": { class: "security", operands: "command" },
  gpg: unless(/^(--keyid-format[ =]\w+ )?(--verify|--list-(secret-)?keys|--fingerprint|-k|-K|--show-keys)( |$)/),
  "sops, ansible-vault": {
    class: "unclassified",
    variants: [{ matching: anyWord("-d --decrypt decrypt view"), class: "security" }],
  },
  "useradd, userdel, usermod, adduser, deluser, groupadd, groupdel, gpasswd, passwd, chpasswd, chsh, visudo, dscl, ssh-copy-id":
    { class: "identity" },
  "ssh-keygen, ssh-add": unless(/^-(l|L|F|lf)( |$)/, { class: "identity" }),
  "apt, dnf, yum, apk, brew, zypper, snap, port, flatpak": {
    class: "network_external",
    operands: "text",
    dryRunFlags: "--dry-run --simulate --assumeno",
    variants: [
      { verb: verbs("list search show info install") },
      { verb: /^(remove|purge|autoremove|uninstall|erase|del|rm)$/, class: "security" },
    ],
  },
  "dpkg, rpm, pacman": {
    class: "unclassified",
    variants: [{ matching: /^(-[rPeR]|--(remove|purge|erase))/, class: "security" }],
  },
  openssl: { class: "unclassified", options: { "-out -keyout": "write", "-key -CAkey -CA -CAfile -signkey": "text" } },
  // These print only the public part of a file.
  "openssl x509, openssl verify, openssl s_client, openssl crl": {
    class: "unclassified",
    operands: "text",
    options: { "-out": "write" },
  },
};
