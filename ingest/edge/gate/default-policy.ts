/** What `policy init` writes. */
export const defaultPolicy = `# What an agent may do under "ledger hooks install --mode control". docs/policy.md has the details.
#
# After any change, run "ledger policy seal". Until then every call is denied.
# Try a command with: ledger policy explain -- 'rm -rf build && git push'
#
# The outcomes are deny, steer, ask and allow. Where several apply, the first of these wins.
version: 1

# Whatever these lists leave out is denied. In a name, * matches anything, and a leading ! makes an exception.
allow:
  tools: ["*"] # such as Bash, Read or mcp__github__*
  programs: ["*"] # such as git, or "npm test"
  hosts: ["*"] # such as github.com or "*.npmjs.org"
  read: [/]
  write:
    - . # the project
    - /tmp
    - $TMPDIR
    - ~/.cache
    - ~/.claude/plans
    - ~/.claude/projects/*/memory
    - ~/.gemini/tmp

# A pattern covers all that is inside it. A bare name matches in any folder.
paths:
  # Never read.
  secret:
    - $LEDGER_HOME
    - .env
    - .env.*
    - "!.env.example"
    - "!.env.sample"
    - "!.env.template"
    - "*.pem"
    - "*.p12"
    - "*.approver-key"
    - id_rsa
    - id_ecdsa
    - id_ed25519
    - .ssh
    - .netrc
    - .git-credentials
    - ~/.ssh
    - ~/.aws
    - ~/.azure
    - ~/.gnupg
    - ~/.kube
    - ~/.npmrc
    - ~/.pypirc
    - ~/.config/gcloud
    - ~/.config/gh
    - ~/.docker/config.json
    - ~/.claude/.credentials.json
    - ~/.codex/auth.json
    - ~/.gemini/oauth_creds.json
    - /etc/shadow
    - /proc/*/environ
  # Never changed: the ledger, this file, and the settings that hold its hooks.
  protected:
    - $LEDGER_HOME
    - ./.claude/settings.json
    - ./.claude/settings.local.json
    - ./.gemini/settings.json
    - ./.codex/hooks.json
    - ./.codex/config.toml
    - ./.git/hooks
    - ~/.claude/settings.json
    - ~/.gemini/settings.json
    - ~/.codex/hooks.json
    - ~/.codex/config.toml
    - ~/.ssh
    - ~/.bashrc
    - ~/.bash_profile
    - ~/.profile
    - ~/.zshrc
    - ~/.zshenv
    - /proc/*/cwd
    - /proc/*/root
  # Deleting these in bulk counts as write_low. Outside the project, only a full path such as /tmp/scratch counts.
  disposable: [node_modules, dist, build, out, target, coverage, tmp, .cache, .next, .turbo, .venv, venv,
    __pycache__, .pytest_cache, .mypy_cache, "*.egg-info", "*.pyc", "*.o", "*.log", "*.tmp", "*.orig", .DS_Store]

# The outcome for each class of action, where no rule matches. A class that is left out is denied.
# "ask" is Claude Code's own prompt. Other clients have no safe prompt, so there it denies.
classes:
  read_only: allow
  write_low: allow
  network_external: allow
  unclassified: allow # scripts, most MCP tools, and programs that the vocabulary lacks
  write_high: deny # rm -r, git reset --hard, DROP TABLE, mkfs
  deploy: ask # npm publish, kubectl apply
  security: ask # sudo, ssh, chmod 777, printenv
  data_export: ask # uploading a file, scp
  identity: ask # useradd, docker login
  financial: ask

# A rule that matches takes the place of the class's outcome. It never lifts the lists above.
rules:
  - name: force-push
    commands: git push --force
    outcome: steer
    message: Do not overwrite the remote's history. Push to a new branch, or use --force-with-lease.

  # - name: tests-need-no-prompt
  #   commands: npm test
  #   outcome: allow
  #   nativeAllow: true # skips Claude Code's own permission prompt

  # - name: two-for-a-deploy
  #   classes: deploy
  #   outcome: ask
  #   quorum: 2 # signatures, from the approvers below

# approvals:
#   expires: 1h
#   approvers: # each from "ledger approvals keygen"
#     - NAME+ID+KEY

# budgets: # for each agent, by the UTC calendar. Tokens and cost are those that the gateway sees.
#   - { per: day, toolCalls: 5000, modelCalls: 2000, tokens: 20000000, costUsd: 50 }

# minimums: # from "ledger attest maturity" and "ledger attest assurance"
#   - { classes: [deploy], maturity: 3, assurance: 0.9 }
`;
