#!/bin/sh
# Lints and type-checks the Python SDK, with Debian's black, flake8 and mypy.
set -e
cd "$(dirname "$0")"
black --check --quiet --diff .
flake8 --max-line-length 120 --extend-ignore E203,E704 .
mypy --cache-dir /dev/null
