#!/bin/sh
# local-cluster.sh FOLDER [FIRST_PORT]: runs a three-server NATS cluster on this machine until it is interrupted.
# It takes six ports from FIRST_PORT (default 4222) up, and the accounts of the home in LEDGER_HOME.
set -eu
mkdir -p "${1:?name a folder for the servers}"
folder=$(cd "$1" && pwd)
first=${2:-4222}
# The places where "ledger up" looks, or keeps the one that it fetched.
places=$PATH:/usr/sbin:${XDG_CACHE_HOME:-${HOME:-}/.cache}/evidence-ledger
server=${LEDGER_NATS_SERVER:-$(PATH=$places command -v nats-server || true)}
[ -n "$server" ] || { echo "nats-server is not installed. Install it, or set LEDGER_NATS_SERVER." >&2; exit 1; }

umask 077
cp "$(dirname "$0")/nats-cluster.conf" "$folder/"
"${LEDGER_COMMAND:-ledger}" nats accounts >"$folder/accounts.conf"
password=p$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
route() { echo "\"nats://route:$password@127.0.0.1:$((first + 2 + $1))\""; }

pids=
trap 'kill $pids 2>/dev/null; wait' EXIT
trap 'exit 0' INT TERM
for number in 1 2 3; do
  NATS_NAME=n$number NATS_STORE="\"$folder/n$number\"" NATS_ROUTE_PASSWORD=$password \
    NATS_LISTEN="\"127.0.0.1:$((first - 1 + number))\"" NATS_CLUSTER_LISTEN="\"127.0.0.1:$((first + 2 + number))\"" \
    NATS_ROUTE_1=$(route 1) NATS_ROUTE_2=$(route 2) NATS_ROUTE_3=$(route 3) \
    "$server" --config "$folder/nats-cluster.conf" --pid "$folder/n$number.pid" --log "$folder/n$number.log" &
  pids="$pids $!"
done
echo "LEDGER_NATS_URL=nats://127.0.0.1:$first,nats://127.0.0.1:$((first + 1)),nats://127.0.0.1:$((first + 2))"
wait
