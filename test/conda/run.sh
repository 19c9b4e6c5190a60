#!/bin/sh
# Runs the tests that need the real Python frameworks, from conda-forge. They take 1.3 GB, so CI leaves them out.
# It needs micromamba. CONDA_ENVS names the folder that holds the environments; arguments go to vitest.
set -eu
cd "$(dirname "$0")/../.."
export CONDA_ENVS="${CONDA_ENVS:-$PWD/.tools/conda}"

environment() {
  folder="$CONDA_ENVS/$1"
  shift
  [ -x "$folder/bin/python" ] || micromamba create -q -y -p "$folder" -c conda-forge python=3.12 "$@"
}
# Their requirements conflict, so each has its own.
environment langchain langchain=1.2.13 langchain-openai langgraph=1.1.3
environment openai-agents openai-agents=0.10.5
environment llama-index llama-index=0.14.18 greenlet

npm run -s build
exec npx vitest run --config test/conda/vitest.config.ts "$@"
