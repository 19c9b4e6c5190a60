# NOT RUN: this file has never been tried with a container engine. docs/reference/operations.md says what was checked.
#
# Three NATS servers and a leader, from a checkout. First run npm ci on Linux. Then, in this folder, set ROUTE_PASSWORD
# in .env to letters and digits, and run
#   docker compose run --rm --no-deps -T leader nats accounts > accounts.conf
x-nats: &nats
  image: nats:2
  command: --config /etc/nats/nats-cluster.conf
  restart: unless-stopped

x-nats-environment: &nats-environment
  NATS_LISTEN: '"0.0.0.0:4222"'
  NATS_CLUSTER_LISTEN: '"0.0.0.0:6222"'
  NATS_STORE: '"/data"'
  NATS_ROUTE_PASSWORD: '"${ROUTE_PASSWORD:?}"'
  NATS_ROUTE_1: '"nats://route:${ROUTE_PASSWORD}@n1:6222"'
  NATS_ROUTE_2: '"nats://route:${ROUTE_PASSWORD}@n2:6222"'
  NATS_ROUTE_3: '"nats://route:${ROUTE_PASSWORD}@n3:6222"'

services:
  n1:
    <<: *nats
    environment: { <<: *nats-environment, NATS_NAME: n1 }
    volumes: [".:/etc/nats:ro", "n1:/data"]
  n2:
    <<: *nats
    environment: { <<: *nats-environment, NATS_NAME: n2 }
    volumes: [".:/etc/nats:ro", "n2:/data"]
  n3:
    <<: *nats
    environment: { <<: *nats-environment, NATS_NAME: n3 }
    volumes: [".:/etc/nats:ro", "n3:/data"]
  leader:
    image: node:24
    entrypoint: [node, /package/dist/cli/main.js]
    command: [up]
    init: true
    restart: unless-stopped
    depends_on: [n1, n2, n3]
    environment:
      LEDGER_HOME: /home/ledger
      LEDGER_NATS_URL: nats://n1:4222,nats://n2:4222,nats://n3:4222
    configs: [{ source: settings, target: /home/ledger/config.yaml }]
    volumes: ["../..:/package:ro", "leader:/home/ledger"]
    ports: ["127.0.0.1:3210:3210", "127.0.0.1:3212:3212"]

configs:
  settings: { content: "host: 0.0.0.0\n" }

volumes: { n1: {}, n2: {}, n3: {}, leader: {} }
