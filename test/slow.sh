#!/bin/sh
# `npm run test:slow`. The real clients run in a network of their own, so they need a second run of vitest.
status=0
vitest run --project slow || status=1
test/clients/isolate.sh vitest run --config test/clients/vitest.config.ts || status=1
exit "$status"
