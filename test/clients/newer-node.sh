#!/bin/sh
# Qwen Code and OpenClaw need a newer Node than the ledger does. This puts conda-forge's in .tools/node, with micromamba.
set -eu
cd "$(dirname "$0")/../.."
[ -x .tools/node/bin/node ] || micromamba create -q -y -p "$PWD/.tools/node" -c conda-forge nodejs=26.10.0
