import { unknown } from "../step.js";
import { looks, type Program, type Programs } from "./program.js";

const recursive = { flags: "-r -R --recursive", deep: true };
const search: Program = {
  class: "read_only",
  first: { role: "text", unless: "-e --regexp -f --file --files" },
  options: {
    "-e --regexp -A -B -C -m -t --type --exclude --exclude-dir --max-count --context --max-depth": "text",
    "-g --glob --iglob --include": "glob",
    "-f --file": "read",
    "--pre": "shell",
  },
};
const namesOnly = { flags: "-l --files-with-matches", unless: "--file", contentless: true, printsFound: true };
const countsOnly = {
  flags: "-q -c --quiet --count --files-without-match --files",
  unless: "--file",
  contentless: true,
};
const deleting = "Delete the files that you mean by name, or ask the user to delete the folder.";
const tarOptions = { "-C --directory": "folder", "--exclude": "text" } as const;
const inPlace = { flags: "-i --in-place --inplace", class: "write_low", operands: "write" } as const;
const target = { "-t --target-directory": "write" } as const;

export const filePrograms: Programs = {
  "ls, tree, stat, du, df, realpath, readlink, basename, dirname, fd, mktemp": looks,
  "eza, exa, lsd, dust, ncdu, locate, mdfind, mdls, getfacl, lsattr, namei, findmnt, lsblk, blkid": looks,
  "wc, file, md5sum, sha1sum, sha256sum, sha512sum, shasum, cksum, md5": {
    class: "read_only",
    contentless: true,
    variants: [{ flags: "-f --files-from --files0-from --check", contentless: false }],
  },
  "cat, tac, head, tail, bat, nl, cut, paste, column, comm, cmp, fold, rev, join, expand, fmt, pr": {
    class: "read_only",
  },
  // These have a key that starts a shell.
  "less, more": { class: "read_only", prompts: "always" },
  uniq: { class: "read_only", operands: "filter", options: { "-f -s -w": "text" } },
  xxd: { class: "read_only", variants: [{ flags: "-r", operands: "filter", fetches: true }] },
  "od, hexdump, strings, zcat, bzcat, xzcat": { class: "read_only" },
  "base64, base32": {
    class: "read_only",
    options: { "-o --output": "write" },
    variants: [{ flags: "-d -D --decode", fetches: true }],
  },
  diff: { class: "read_only", variants: [recursive] },
  sort: { class: "read_only", options: { "-o --output": "write", "-k -t": "text" } },
  "grep, egrep, fgrep": { ...search, variants: [namesOnly, countsOnly, recursive] },
  "rg, ag, ack": {
    ...search,
    options: { ...search.options, "-T -E -j -M --replace": "text" },
    deep: true,
    fallback: ".",
    variants: [namesOnly, countsOnly],
  },
  "jq, yq": {
    class: "read_only",
    options: { "--arg --argjson": "text" },
    first: { role: "text", unless: "-f --from-file" },
    variants: [inPlace],
  },
  "awk, gawk, mawk, nawk": {
    class: "read_only",
    first: { role: "text", unless: "-f" },
    options: { "-F -v -i": "text", "-f": "read" },
    escapes: /print "([^"]+)" ?\| ?"\w*sh"/g,
    variants: [inPlace, { matching: /system\s*\(/, class: "unclassified", first: { role: "code", unless: "-f" } }],
  },
  sed: {
    escapes: /^[\d$,]*e (.+)/g,
    class: "read_only",
    first: { role: "text", unless: "-e --expression -f --file" },
    options: { "-e --expression": "text", "-f --file": "read" },
    variants: [inPlace],
  },
  find: { class: "read_only", operands: "text" },

  "touch, mkfifo, tee": { class: "write_low", operands: "write", options: { "--mode --date -d -t -r": "text" } },
  mkdir: { class: "write_low", operands: "write", makes: true, options: { "-m --mode": "text" } },
  "vi, vim, nvim, ex, nano, ed, emacs": {
    class: "write_low",
    operands: "edit",
    escapes: /^\+?:?(?:silent )?!(.+)/g,
    prompts: "always",
    options: { "-c --cmd": "text" },
  },
  "gzip, gunzip, bzip2, xz, zstd": {
    class: "write_low",
    operands: "write",
    variants: [{ flags: "-c -l -t --stdout --list --test", class: "read_only", operands: "read" }],
  },
  "truncate, fallocate": { class: "write_low", operands: "write", options: { "-s --size -l --length": "text" } },
  "apply_patch, applypatch": { class: "write_low", operands: "text", takesPatch: true },
  sponge: { class: "write_low", operands: "write" },
  sd: { class: "write_low", first: { role: "text" }, operands: "write" },
  ditto: { class: "write_low", operands: "copy", deep: true, makes: true },
  "cp, install": {
    class: "write_low",
    operands: "copy",
    makes: true,
    options: { ...target, "-m --mode": "text" },
    variants: [
      { flags: "--directory", operands: "write" },
      { flags: "-r -R -a --recursive --archive", deep: true },
    ],
  },
  mv: { class: "write_low", operands: "move", options: target, deep: true, makes: true },
  ln: { class: "write_low", operands: "link", options: target },
  "rmdir, unlink": { class: "write_low", operands: "delete" },
  rm: {
    class: "write_low",
    operands: "delete",
    instead: deleting,
    variants: [
      { ...recursive, class: "write_high", form: "rm -r" },
      { matching: /(^|[ /])\.?\*+(\.\*)?( |$)/, class: "write_high" },
    ],
  },
  "rimraf, del-cli, trash, trash-put, gio trash, gio remove": {
    class: "write_high",
    form: "rm -r",
    operands: "delete",
    deep: true,
    instead: deleting,
  },
  "shred, srm, wipe": { class: "write_high", operands: "delete", deep: true, options: { "-n -s": "text" } },
  "trash-empty": { class: "write_high", operands: "text" },
  chmod: {
    class: "write_low",
    operands: "write",
    // A mode such as -x looks like a flag.
    first: { role: "text", unless: "-x -w -r --reference" },
    variants: [
      {
        matching: /(^| )(0?[0-7]{2}[2367]( |$)|[246][0-7]{3} |[ugoa]*[+=][rwx]*s|[ug]*[ao][ug]*[+=]r?w)/,
        class: "security",
      },
      { matching: /^(?=.*(-\w*R|--recursive))(.* )?(0{3,4}|[ua]*-rwx) /, class: "write_high", deep: true },
      { flags: "-R --recursive", deep: true },
    ],
  },
  "chown, chgrp, chattr, setfacl": {
    class: "security",
    operands: "write",
    variants: [{ flags: "-R --recursive", deep: true }],
  },
  dd: { class: "write_low", operands: "text", options: { if: "read", of: "write" } },
  tar: {
    class: "write_low",
    deep: true,
    dashless: true,
    escapes: /^--(?:checkpoint-action=exec|to-command|use-compress-program)=(.+)/g,
    options: tarOptions,
    variants: [
      { flags: "--remove-files", class: "write_high", operands: "delete" },
      { flags: "-t --list", class: "read_only" },
      { flags: "-x --extract", writesHere: true },
      { flags: "-c -r -u --create", options: { ...tarOptions, "-f --file": "write" } },
    ],
  },
  zip: {
    class: "write_low",
    first: { role: "write" },
    options: { "-x": "text" },
    variants: [{ flags: "-m --move", class: "write_high", operands: "delete", deep: true }, recursive],
  },
  "7z, 7za": { class: "write_low", deep: true },
  unzip: {
    class: "write_low",
    writesHere: true,
    makes: true,
    options: { "-d": "write" },
    variants: [{ flags: "-d -c -l -p -t -v -Z", writesHere: false }],
  },
  patch: {
    class: "write_low",
    first: { role: "write" },
    options: { "-o --output": "write", "-i --input": "read", "-p": "text" },
  },

  // PowerShell's commands. Its simple lines parse as a shell's do, and any other is refused as bad syntax.
  "get-content, select-string": { class: "read_only", options: { "-Path -LiteralPath": "read" } },
  "get-childitem, get-item, get-location, get-process, test-path, write-output, write-host": looks,
  "set-content, add-content, clear-content, out-file, new-item": {
    class: "write_low",
    first: { role: "write", unless: "-Path -LiteralPath -FilePath" },
    operands: "text",
    options: { "-Path -LiteralPath -FilePath": "write", "-Value -ItemType -Encoding": "text" },
  },
  "copy-item": { class: "write_low", operands: "copy", deep: true },
  "move-item": { class: "write_low", operands: "move", deep: true },
  "remove-item, ri, del, erase, rd": {
    class: "write_low",
    operands: "delete",
    fallback: unknown,
    instead: deleting,
    variants: [{ matching: /(^| )(-r\w*|\/s)( |$)/i, class: "write_high", form: "rm -r", deep: true }],
  },
  "format-volume, clear-disk, stop-computer, restart-computer": { class: "write_high", operands: "text" },
};
