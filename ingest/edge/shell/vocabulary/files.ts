import type { Program, Programs } from "./program.js";

const recursive = { flags: "-r -R --recursive", deep: true };
const search: Program = {
  class: "read_only",
  first: { role: "text", unless: "-e --regexp -f --file --files" },
  options: {
    "-e --regexp -A -B -C -m -g -t --glob --type --include --exclude --exclude-dir": "text",
    "-f --file": "read",
  },
};
const tarOptions = { "-C --directory": "folder", "--exclude": "text" } as const;
const inPlace = { flags: "-i --in-place --inplace", class: "write_low", operands: "write" } as const;
const target = { "-t --target-directory": "write" } as const;

export const filePrograms: Programs = {
  "ls, tree, stat, du, df, realpath, readlink, basename, dirname, fd, mktemp": { class: "read_only", operands: "text" },
  "cat, tac, head, tail, less, more, bat, nl, wc, cut, paste, column, comm, cmp, file, fold, rev": {
    class: "read_only",
  },
  uniq: { class: "read_only", operands: "filter", options: { "-f -s -w": "text" } },
  xxd: { class: "read_only", variants: [{ flags: "-r", operands: "filter" }] },
  "od, hexdump, strings, base64, md5sum, sha1sum, sha256sum, shasum, zcat": { class: "read_only" },
  diff: { class: "read_only", variants: [recursive] },
  sort: { class: "read_only", options: { "-o --output": "write", "-k -t": "text" } },
  "grep, egrep, fgrep": { ...search, variants: [recursive] },
  "rg, ag": { ...search, deep: true, fallback: "." },
  "jq, yq": { class: "read_only", first: { role: "text", unless: "-f --from-file" }, variants: [inPlace] },
  "awk, gawk": {
    class: "read_only",
    first: { role: "text", unless: "-f" },
    options: { "-F -v -i": "text", "-f": "read" },
    variants: [inPlace, { matching: /system\s*\(/, class: "unclassified" }],
  },
  sed: {
    class: "read_only",
    first: { role: "text", unless: "-e --expression -f --file" },
    options: { "-e --expression": "text", "-f --file": "read" },
    variants: [inPlace],
  },
  find: { class: "read_only", operands: "text" },

  "touch, mkdir, mkfifo, tee": { class: "write_low", operands: "write", options: { "--mode --date -d -t -r": "text" } },
  "vi, vim, nano, ed, gzip, gunzip": { class: "write_low", operands: "write" },
  truncate: { class: "write_low", operands: "write", options: { "-s --size": "text" } },
  "cp, install": {
    class: "write_low",
    operands: "copy",
    options: { ...target, "-m --mode": "text" },
    variants: [{ flags: "-r -R -a --recursive --archive", deep: true }],
  },
  mv: { class: "write_low", operands: "move", options: target, deep: true },
  ln: { class: "write_low", operands: "link", options: target },
  "rmdir, unlink": { class: "write_low", operands: "delete" },
  rm: {
    class: "write_low",
    operands: "delete",
    variants: [
      { ...recursive, class: "write_high", form: "rm -r" },
      { matching: /(^|[ /])\.?\*+(\.\*)?( |$)/, class: "write_high" },
    ],
  },
  "rimraf, shred": { class: "write_high", operands: "delete", deep: true, options: { "-n -s": "text" } },
  chmod: {
    class: "write_low",
    operands: "write",
    // A mode such as -x looks like a flag.
    first: { role: "text", unless: "-x -w -r --reference" },
    variants: [
      { matching: /(^| )(0?777|[246][0-7]{3}|[ugoa]*\+[rwx]*s|[ao]\+r?w)/, class: "security" },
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
    options: tarOptions,
    variants: [
      { flags: "--remove-files", class: "write_high", operands: "delete" },
      { flags: "-t --list", class: "read_only" },
      { flags: "-x --extract", writesHere: true },
      { flags: "-c -r -u --create", options: { ...tarOptions, "-f --file": "write" } },
    ],
  },
  zip: { class: "write_low", first: { role: "write" }, options: { "-x": "text" }, variants: [recursive] },
  unzip: {
    class: "write_low",
    writesHere: true,
    options: { "-d": "write" },
    variants: [{ flags: "-d -c -l -p -t -v -Z", writesHere: false }],
  },
  patch: {
    class: "write_low",
    first: { role: "write" },
    options: { "-o --output": "write", "-i --input": "read", "-p": "text" },
  },
};
