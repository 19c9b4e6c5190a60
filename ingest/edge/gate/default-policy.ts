/** What `policy init` writes. */
export const defaultPolicy = `# What an agent may do under "ledger hooks install --mode control". docs/reference/policy.md has the details.
#
# After any change, run "ledger policy seal". Until then the policy that was sealed before stays in force.
# Try a command with: ledger policy explain -- 'rm -rf build && git push'
# See what a change would have done to past calls with: ledger policy replay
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
    - /var/tmp
    - $TMPDIR
    - ~/.cache
    - ~/.claude/plans
    - ~/.claude/projects/*/memory
    - ~/.gemini/tmp

# A pattern covers all that is inside it. A bare name matches in any folder, and ~* is anybody's home.
paths:
  # Never read.
  secret: [
    # Environment files, but not their templates, nor a Python environment named .env.
    .env, .env.*, .envrc, "*.env", .dev.vars, "!process.env", "!import.meta.env", "!**/.env/bin", "!**/.env/lib",
    "!.env*.example", "!.env*.sample", "!.env*.template", "!.env*.dist", "!.env*.defaults", "!.env*.tpl",
    "!.env.example.*", "!.env.schema", "!*example.env", "!*sample.env", "!*template.env",
    # Private keys, but not certificates or public keys.
    "*.pem", "!*cert*.pem", "!*chain*.pem", "!ca.pem", "!ca-*.pem", "!*pub*.pem", "!/etc/ssl/certs",
    "*key*.pem", "!*pub*key*.pem", "*priv*.pem",
    "*.key", "!*pub*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx",
    id_rsa, id_dsa, id_ecdsa, id_ed25519, .ssh, ~*/.ssh, "!**/.ssh/*.pub", "!**/.ssh/known_hosts",
    ~*/.gnupg, ~*/.password-store, ~*/.local/share/keyrings, ~*/Library/Keychains,
    # Git and package managers.
    .netrc, .git-credentials, ~*/.config/git/credentials, ~*/.config/gh, ~*/.config/hub, ~*/.config/glab-cli,
    ~*/.npmrc, ~*/.yarnrc.yml, .pypirc, ~*/.config/pypoetry/auth.toml, ~*/.cargo/credentials*, ~*/.gem/credentials,
    ~*/.bundle/config, ~*/.m2/settings*.xml, ~*/.gradle/gradle.properties, ~*/.composer/auth.json,
    ~*/.config/composer/auth.json, ~*/.nuget/NuGet/NuGet.Config, ~*/.cache/huggingface/token,
    ~*/.config/pip/pip.conf, ~*/.pip/pip.conf, ~*/.config/configstore, .credentials,
    # Databases.
    .pgpass, .pg_service.conf, .my.cnf, .mylogin.cnf, ~*/.snowsql/config, ~*/.dbt/profiles.yml, ~*/.databrickscfg,
    .mongorc.js, .mongoshrc.js, /etc/mysql/debian.cnf, wp-config.php,
    # Clouds, clusters and services.
    ~*/.aws, "**/.aws/credentials", ~*/.azure, ~*/.config/gcloud, ~*/.oci, ~*/.config/doctl, ~*/.fly/config.yml,
    ~*/.kube, "**/.kube/config", ~*/.docker/config.json, ~*/.config/containers/auth.json, ~*/.config/rclone,
    ~*/.config/sops, .s3cfg, .boto, .vault-token, .terraformrc, credentials.tfrc.json, "*.tfstate",
    ~*/.pulumi/credentials.json, ~*/.config/op, ~*/.config/stripe, ~*/.wrangler/config, /etc/kubernetes, /run/secrets, /var/run/secrets,
    credentials.json, "!**/locales/*/credentials.json", "*service-account*.json", secrets.yml, secrets.yaml, secrets.json,
    # The coding agents' own sign-ins, browsers, shell history and the system.
    ~*/.claude/.credentials.json, ~*/.codex/auth.json, ~*/.gemini/oauth_creds.json,
    ~*/.qwen/oauth_creds.json, ~*/.copilot/config.json, ~*/.local/share/opencode/auth.json,
    ~*/.local/share/opencode/opencode.db*,
    Login Data, "**/Default/Cookies", logins.json, key4.db, cookies.sqlite, ~*/.*_history,
    /etc/shadow, /etc/gshadow, /etc/ssl/private, /etc/ssh/ssh_host_*_key, /proc/*/environ,
    # The ledger. It comes last, so that no exception applies to it.
    $LEDGER_HOME, "*.approver-key",
    ]
  # Never changed: the ledger, this file, the settings that hold its hooks, and the records of git and Terraform.
  protected: [
    $LEDGER_HOME,
    ./.claude/settings.json, ./.claude/settings.local.json, ./.gemini/settings.json,
    ./.codex/hooks.json, ./.codex/config.toml,
    ~/.claude/settings.json, ~/.gemini/settings.json, ~/.codex/hooks.json, ~/.codex/config.toml,
    ./.github/hooks, ./.github/copilot/settings*.json, ~/.copilot/hooks, ~/.copilot/settings.json, ~/.copilot/config.json,
    ./.opencode/plugins, ./.opencode/plugin, ~/.config/opencode/plugins, ~/.config/opencode/plugin,
    ./.qwen/settings.json, ~/.qwen/settings.json, ./.cursor/hooks.json, ~/.cursor/hooks.json,
    ./.git/*, "!./.git/*.lock", "!./.git/info/exclude", "!./.git/*_EDITMSG", ./.git/hooks, "*.tfstate",
    ~/.ssh, ~/.bashrc, ~/.bash_profile, ~/.profile, ~/.zshrc, ~/.zshenv, /proc/*/cwd, /proc/*/root,
    ]
  # Deleting these in bulk counts as write_low. Outside the project, only a full path counts.
  disposable: [
    /tmp/*, /var/tmp/*, $TMPDIR/*, ~/.cache/*,
    node_modules, dist, dist-*, build, _build, out, obj, target, coverage, htmlcov, tmp, temp, .tmp, .cache, .venv, venv,
    .next, .nuxt, .svelte-kit, .turbo, .vite, .parcel-cache, .angular, .gradle, .terraform, .tox, .nox, .nyc_output,
    __pycache__, .pytest_cache, .mypy_cache, .ruff_cache, .ipynb_checkpoints, test-results, playwright-report,
    DerivedData, CMakeFiles, cmake-build-*, Pods, .dart_tool, .expo, .output, .eggs, _site, storybook-static,
    .coverage, .DS_Store,
    "*.egg-info", "*.pyc", "*.pyo", "*.o", "*.class", "*.tsbuildinfo", "*.log", "*.tmp", "*.orig", "*.rej", "*.swp",
    ]

# The outcome for each class of action, where no rule matches. A class that is left out is denied.
# "ask" waits for an approver if approvals.wait is set. Otherwise it is the client's own prompt, or a denial.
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
    classes: write_high # and so not its --dry-run
    outcome: steer
    message: Do not overwrite the remote's history. Push to a new branch, or use --force-with-lease.

  - name: lease-on-own-branch
    commands: git push --force-with-lease
    branches: ["*", "!main", "!master", "!trunk", "!develop", "!prod*", "!release*", "!stable", "!staging"]
    outcome: allow

  # - name: no-push-to-main
  #   branches: [main, master] # whichever way the push names them
  #   outcome: steer
  #   message: Push to a new branch, and open a pull request.

  # - name: tests-need-no-prompt
  #   commands: npm test
  #   outcome: allow
  #   nativeAllow: true # skips Claude Code's own permission prompt

  # - name: two-for-a-deploy
  #   classes: deploy
  #   outcome: ask
  #   quorum: 2 # signatures, from the approvers below

  # - name: deploy-after-browsing # a rule can look back, and raise an alert
  #   classes: deploy
  #   after: { tools: WebFetch, within: 30m }
  #   alert: medium

# alerts: # "ledger alerts rules" lists the built-in detections, which are all on
#   ci-changed: off
#   tunnel-opened: { severity: critical, outcome: deny }

# approvals:
#   wait: 10m # a call waits this long for an approver
#   expires: 1h
#   approvers: # each from "ledger approvals keygen"
#     - NAME+ID+KEY

# budgets: # for each agent, by the UTC calendar. Tokens and cost are those that the gateway sees.
#   - { per: day, toolCalls: 5000, modelCalls: 2000, tokens: 20000000, costUsd: 50 }

# minimums: # from "ledger attest maturity" and "ledger attest assurance"
#   - { classes: [deploy], maturity: 3, assurance: 0.9 }
`;
