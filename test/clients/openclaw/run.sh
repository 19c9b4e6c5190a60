#!/bin/sh
# Runs OpenClaw for real, under "ledger wrap". It takes 650 MB and a newer Node, so CI leaves it out.
set -eu
cd "$(dirname "$0")/../../.."
sh test/clients/newer-node.sh
[ -x .tools/openclaw/node_modules/.bin/openclaw ] ||
  PATH="$PWD/.tools/node/bin:$PATH" npm install --prefix .tools/openclaw --ignore-scripts openclaw@2026.9.6

npm run -s build
exec test/clients/isolate.sh npx vitest run --config test/clients/openclaw/vitest.config.ts "$@"
