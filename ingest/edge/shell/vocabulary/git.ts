import type { Programs } from "./program.js";

const git = (names: string): string => names.replace(/[\w-]+/g, "git $&");
const message = {
  "-m --message --author --grep --format --pretty -S -G": "text",
  "-F --file": "read",
  "--output": "write",
} as const;
const wholeTree = /(^| )(\.\/?|:\/|\*)( |$)/;

export const gitPrograms: Programs = {
  git: {
    class: "unclassified",
    options: { "-C": "folder", "-c --git-dir --work-tree --namespace": "text" },
    variants: [{ flags: "--version --help", class: "read_only" }],
  },
  [git("status, ls-files, ls-tree, check-ignore, rev-parse, rev-list, describe, merge-base, shortlog, reflog")]: {
    class: "read_only",
    operands: "text",
  },
  [git("log, diff, show, blame, cat-file")]: { class: "read_only", options: message },
  "git grep": { class: "read_only", first: { role: "text" } },
  [git("add, commit, merge, rebase, cherry-pick, revert, tag, stash, init, apply, am, bisect, worktree, remote")]: {
    class: "write_low",
    options: message,
  },
  "git stash list, git stash show, git worktree list": { class: "read_only" },
  "git worktree remove": { class: "write_low", variants: [{ flags: "-f --force", class: "write_high" }] },
  "git mv": { class: "write_low", operands: "move", deep: true },
  "git rm": {
    class: "write_low",
    operands: "delete",
    variants: [
      { flags: "--cached", operands: "text" },
      { flags: "-r", deep: true },
    ],
  },
  "git checkout": {
    class: "write_low",
    operands: "text",
    variants: [
      { flags: "-f --force", class: "write_high" },
      { matching: wholeTree, class: "write_high" },
      { matching: /(^| )-- /, operands: "write" },
    ],
  },
  "git switch": {
    class: "write_low",
    operands: "text",
    variants: [{ flags: "-f --force --discard-changes", class: "write_high" }],
  },
  "git restore": {
    class: "write_low",
    operands: "write",
    options: { "-s --source": "text" },
    variants: [
      { matching: /^(--staged|-S)(?!.*( --worktree| -W))( |$)/, operands: "text" },
      { matching: wholeTree, class: "write_high" },
    ],
  },
  "git reset": {
    class: "write_low",
    operands: "text",
    variants: [{ flags: "--hard", class: "write_high", form: "git reset --hard" }],
  },
  "git clean": {
    class: "write_high",
    operands: "text",
    options: { "-e --exclude": "text" },
    variants: [{ flags: "-n --dry-run", class: "read_only" }],
  },
  "git branch": {
    class: "write_low",
    operands: "text",
    variants: [
      { flags: "-D", class: "write_high", form: "git branch -D" },
      { matching: /^(?=(.* )?(-f?d|--delete))(?=(.* )?(-d?f|--force))/, class: "write_high", form: "git branch -D" },
      { matching: /^( ?(-[arv]+|--list|--all|--show-current))*$/, class: "read_only" },
    ],
  },
  "git stash clear, git reflog expire, git reflog delete, git filter-branch, git filter-repo, git prune": {
    class: "write_high",
    operands: "text",
  },
  "git update-ref": { class: "write_low", operands: "text", variants: [{ flags: "-d", class: "write_high" }] },
  "git gc": { class: "write_low", variants: [{ matching: /--prune=(now|all)/, class: "write_high" }] },
  "git config": {
    class: "write_low",
    operands: "text",
    options: { "-f --file": "write" },
    variants: [
      { matching: /^(--(global|system|local) )?(--get\S* \S+|-l|--list|[\w.]+)$/, class: "read_only" },
      { flags: "--global --system", class: "security" },
      { matching: /hookspath|sshcommand|fsmonitor|credential|alias\./i, class: "security" },
    ],
  },
  "git credential": { class: "security" },
  [git("fetch, pull, ls-remote, submodule")]: { class: "network_external", operands: "url" },
  "git clone": {
    class: "network_external",
    first: { role: "url" },
    fallback: ".",
    operands: "write",
    options: { "-b --branch --depth -o --origin -c --filter -j": "text" },
  },
  "git push": {
    class: "network_external",
    operands: "url",
    variants: [
      { flags: "-f --force --mirror", class: "write_high", form: "git push --force" },
      { matching: /(^| )\+\S/, class: "write_high", form: "git push --force" },
      { flags: "-d --delete --prune", class: "write_high", form: "git push --delete" },
      { matching: /(^| ):\S/, class: "write_high", form: "git push --delete" },
      { flags: "--force-with-lease", class: "deploy", form: "git push --force-with-lease" },
    ],
  },
  "gh, gh pr, gh issue, gh run, gh repo": {
    class: "network_external",
    operands: "text",
    options: { "-R --repo": "text", "-F --body-file": "read" },
  },
  "gh api": {
    class: "network_external",
    operands: "text",
    options: { "--input": "read", "-F --field": "upload" },
    variants: [{ matching: /(-X ?|--method[ =])DELETE/i, class: "write_high" }],
  },
  "gh pr merge, gh release create, gh workflow run": { class: "deploy" },
  "gh repo delete, gh release delete": { class: "write_high" },
  "gh gist create": { class: "data_export" },
  "gh auth, gh ssh-key": { class: "identity" },
  "gh auth status": { class: "read_only", variants: [{ flags: "-t --show-token", class: "security" }] },
  "gh auth token, gh secret": { class: "security" },
};
