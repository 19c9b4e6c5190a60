/** The top-level commands by task, in the order that `ledger --help` shows them. */
export const groups: readonly { readonly title: string; readonly commands: string; readonly example?: string }[] = [
  { title: "Every day", commands: "setup sessions show alerts search watch status" },
  {
    title: "Record an agent",
    commands: "hooks wrap mcp import adapters",
    example: "ledger wrap claude --sandbox -- claude",
  },
  {
    title: "Control what agents may do",
    commands: "policy approvals freeze unfreeze notify attest",
    example: "ledger policy explain -- git push --force",
  },
  { title: "Investigate", commands: "actions sql tail", example: "ledger actions --file .env --since 7d" },
  {
    title: "Prove what happened",
    commands: "verify export proof keys witness",
    example: "ledger export --session ses_6e03fc1625 --format html --out incident.html",
  },
  {
    title: "Run a team",
    commands: "team invite join fleet roles login logout offboard flush",
    example: "ledger invite --person dev@example.com",
  },
  {
    title: "Look after the ledger",
    commands: "up down doctor service vault backup restore rebuild cluster promote completion uninstall",
    example: "ledger backup /backups/ledger-monday",
  },
  {
    title: "Connect your own programs",
    commands: "lease nats intents link",
    example: "ledger lease issue --agent my-bot --scopes events:write",
  },
];
