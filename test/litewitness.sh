#!/bin/sh
# Has Debian sid's litewitness cosign a scratch ledger, through a key rotation, and then refuse a rewritten history.
# Needs Debian, ssh-agent and a build. It is outside CI because sid changes daily. Debian 13's litewitness is too old.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
bin=$root/.tools/sid/root/usr/bin
[ -x "$bin/litewitness" ] || "$root/bench/debian-unpack" sid "$root/.tools/sid" torchwood

scratch=$(mktemp -d)
cd "$scratch"
export LEDGER_HOME="$scratch/home" LEDGER_GATEWAY_PORT=0 LEDGER_BRIDGE_PORT=0 LEDGER_NATS_PORT=0
export SSH_AUTH_SOCK="$scratch/agent.sock"
ledger() { node "$root/dist/cli/main.js" "$@"; }
started=
trap 'ledger down >/dev/null; [ -z "$started" ] || kill $started; rm -rf "$scratch"' EXIT
eventually() {
  for _ in $(seq 100); do "$@" >/dev/null 2>&1 && return; sleep 0.2; done
  echo "FAIL: $*" >&2
  exit 1
}
log_something() { ledger lease issue --agent "$1" --scopes events:write >/dev/null 2>&1; }

# litewitness signs through an ssh-agent, so it gets one of its own.
ssh-keygen -q -t ed25519 -N '' -f witness-key
ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null &
started=$!
eventually ssh-add witness-key

key=$(ledger keys show)
origin=${key%%+*}
"$bin/witnessctl" add-log -db witness.db -origin "$origin"
"$bin/witnessctl" add-key -db witness.db -origin "$origin" -key "$key"
port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close(); })')
"$bin/litewitness" -db witness.db -ssh-agent "$SSH_AUTH_SOCK" -listen "127.0.0.1:$port" -name witness.example/lite \
  -key "$(ssh-keygen -lf witness-key | cut -d' ' -f2)" >witness.log 2>&1 &
started="$started $!"
eventually grep -q 'witness.example/lite+' witness.log
witness=$(grep -om1 'witness.example/lite+[A-Za-z0-9+/=]*' witness.log)

ledger witness add "http://127.0.0.1:$port" --key "$witness"
log_something first
ledger export --all --out bundle.jsonl
ledger verify --bundle bundle.jsonl --key "$key" --witness "$witness"

new=$(ledger keys rotate)
ledger verify --all --witness "$witness"
"$bin/witnessctl" add-key -db witness.db -origin "$origin" -key "$new"
has_new_key() { ledger --json witness list | grep -F "\"logKey\": \"$new\""; }
eventually has_new_key

ledger down
mkdir before && cp -R home/keys home/log before
log_something real
ledger verify --all --witness "$witness"
ledger down
rm -r home/keys home/log home/index home/nats && mv before/* home
log_something rewritten
log_something rewritten
ledger verify --all
if ledger verify --all --witness "$witness" >refusal; then echo "FAIL: a rewritten history was cosigned" >&2; exit 1; fi
grep 'History was rewritten' refusal
echo "PASS: litewitness cosigned the log, and refused the rewrite"
