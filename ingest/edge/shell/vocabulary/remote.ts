// Programs that reach other machines: transfers, containers, clouds and databases.
import type { Program, Programs } from "./program.js";

const dropsData =
  /\b(drop\s+(table|database|schema)|truncate\s|flush(all|db)|dropDatabase|delete\s+from\s+[\w."]+\s*(;|$))/i;
const sendsFile = {
  matching: /(^| )(-[a-zA-Z]{0,8}[dF]|--data(-binary|-urlencode|-ascii)?|--form|--json)[ =]?([^ =]*=)?[@<]/,
  class: "data_export",
} as const;
const toRemote = { matching: / [^ /:]+:\S*$/, class: "data_export" } as const;
const cloud: Program = {
  class: "network_external",
  options: { "--profile --region --project": "text" },
  variants: [
    { matching: /(^| )(delete|terminate|destroy|rb|rm)([ -]|$)/, class: "write_high" },
    { matching: /secret|access-token|get-password|export-credentials/, class: "security" },
    { matching: /(^| )(iam|login|configure)( |$)/, class: "identity" },
    { matching: /(^| )(cp|sync|mv) .{1,1024} (s3|gs):\/\//, class: "data_export" },
    { matching: /(^| )(deploy|create|update|run-instances)([ -]|$)/, class: "deploy" },
  ],
};

export const remotePrograms: Programs = {
  curl: {
    class: "network_external",
    operands: "host",
    options: {
      "-o --output -D --dump-header -c --cookie-jar --output-dir": "write",
      "-T --upload-file -K --config --netrc-file": "read",
      "-d --data --data-binary --data-urlencode --data-ascii -F --form --json -H --header": "upload",
      "--url -x --proxy": "host",
      "-X --request -u --user -A --user-agent -e -b -m --max-time -w --write-out --retry --connect-timeout --data-raw":
        "text",
    },
    variants: [
      { flags: "-T --upload-file", class: "data_export" },
      sendsFile,
      { flags: "--output-dir" },
      { flags: "-O --remote-name --remote-name-all", writesHere: true },
    ],
  },
  wget: {
    class: "network_external",
    writesHere: true,
    operands: "host",
    options: {
      "-O --output-document -o -P --directory-prefix": "write",
      "--post-file --body-file -i": "read",
      "--header --post-data -T -t -U": "text",
    },
    variants: [
      { flags: "--post-file --body-file", class: "data_export" },
      { flags: "-O --output-document -P --directory-prefix --spider --version", writesHere: false },
    ],
  },
  "ping, dig, nslookup, host": {
    class: "network_external",
    first: { role: "host" },
    operands: "text",
    options: { "-c -t -W": "text" },
  },
  "nc, ncat, netcat, socat, telnet, ftp, sftp": {
    class: "data_export",
    first: { role: "host" },
    operands: "text",
    variants: [{ flags: "-z", class: "network_external" }],
  },
  ssh: {
    class: "security",
    first: { role: "host" },
    operands: "text",
    options: { "-i -p -o -l -F -J -L -R -D": "text" },
  },
  scp: {
    class: "network_external",
    operands: "copy",
    deep: true,
    options: { "-i -P -o -F": "text" },
    variants: [toRemote],
  },
  rsync: {
    class: "write_low",
    operands: "copy",
    deep: true,
    options: { "-e --rsh --exclude --include": "text" },
    variants: [
      { matching: /--del|--remove-source-files/, class: "write_high" },
      toRemote,
      { matching: /(^| )[^ /]+:/, class: "network_external" },
    ],
  },
  "mail, sendmail, rclone": { class: "data_export" },

  "docker, docker compose, docker-compose": {
    class: "unclassified",
    operands: "text",
    options: { "-f --file -H --context -p": "text" },
  },
  "docker ps, docker images, docker logs, docker inspect": { class: "read_only", operands: "text" },
  "docker build, docker pull": { class: "network_external", operands: "text" },
  "docker run": {
    class: "unclassified",
    operands: "text",
    variants: [{ matching: /--privileged|(-v|--volume)[ =]\/:|docker\.sock/, class: "security" }],
  },
  "docker compose down, docker-compose down": {
    class: "write_low",
    variants: [{ flags: "-v --volumes", class: "write_high" }],
  },
  "docker system prune, docker volume prune, docker volume rm": { class: "write_high" },
  "docker push": { class: "deploy" },
  "docker login": { class: "identity" },
  "kubectl, helm": { class: "deploy", options: { "-n --namespace --context --kubeconfig": "text" } },
  "kubectl get, kubectl describe, kubectl logs, helm list, helm template": {
    class: "network_external",
    variants: [{ matching: /(^| )secrets?\b/, class: "security" }],
  },
  "kubectl delete, kubectl drain, helm uninstall, terraform destroy, pulumi destroy, dropdb": { class: "write_high" },
  "terraform, pulumi": { class: "network_external" },
  "terraform apply, pulumi up": { class: "deploy", variants: [{ flags: "-destroy", class: "write_high" }] },
  "vercel, netlify deploy, fly deploy, wrangler deploy, firebase deploy, serverless deploy, cdk deploy, ansible-playbook":
    { class: "deploy" },
  "aws, gcloud, gsutil, az": cloud,
  "psql, mysql, sqlite3, mongosh, redis-cli": {
    class: "unclassified",
    takesQueries: true,
    variants: [{ matching: dropsData, class: "write_high" }],
  },
  "pg_dump, mysqldump, mongodump": { class: "data_export" },
  stripe: { class: "financial" },
};
