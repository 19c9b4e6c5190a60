// Containers, clusters and clouds. Their tools have too many subcommands to list, so most are read by their verbs.
import { anyWord, each, looks, type Program, type Programs, type Variant, verbs } from "./program.js";

export const destroys = {
  class: "write_high",
  instead: "Show the user what would be removed, and let them run it.",
} as const;
const reads: Variant = { verb: verbs("list ls describe get show view help"), class: "network_external" };
const deletes: Variant = {
  verb: verbs(
    "delete batch-delete force-delete destroy terminate rb rm remove purge drop wipe reset teardown undeploy uninstall deregister schedule-key-deletion",
  ),
  ...destroys,
};
const changes: Variant = {
  verb: verbs(
    "deploy create update modify run-instances put apply publish promote rollback scale stop restart reboot resize upgrade attach detach authorize revoke disable change leave deallocate replace release suspend disassociate cancel close failover swap",
  ),
  class: "deploy",
};
const showsSecret: Variant = {
  matching:
    /get-secret-value|--with-decryption|versions access|secret (show|download)|(access|identity|session)-token|get-(login-)?password|export-credentials|configure get \S*(secret|token)|keys list|list-keys|auth[: ]token/,
  class: "security",
};
const cloud: Program = {
  class: "network_external",
  dryRunFlags: "--dry-run --dryrun --what-if",
  options: { "--profile --region --project --query --output --format --filter --name -n -g -a --app": "text" },
  variants: [
    { matching: /(^| )help$|^deploy \S* ?(list|describe|get)/ },
    showsSecret,
    { matching: /(^| )(sync|rsync) .{0,1024}(--delete|-d )/, ...destroys },
    { matching: /(^| )(cp|sync|rsync|mv) .{1,1024} (s3|gs):\/\//, class: "data_export", deep: true },
    { matching: /(^| )iam (?!list|get|simulate|\S+ (list|describe))/, class: "identity" },
    { matching: /^config (set|unset) |^account set |^configure (list|get)|update-kubeconfig/ },
    reads,
    deletes,
    { verb: /^(login|logout|configure|set-iam-policy|add-iam-policy-binding|assume-role)$/, class: "identity" },
    changes,
  ],
};
/** Tools of one hosting service. Most also build and serve locally. */
const platform: Program = {
  ...cloud,
  variants: [
    showsSecret,
    { flags: "--prod", class: "deploy" },
    { matching: /^(stop|start|migration (new|up))$/ },
    reads,
    deletes,
    { verb: /^(login|logout)$/, class: "identity" },
    { verb: verbs("sync reconcile"), class: "deploy" },
    changes,
  ],
};

const inContainer = {
  class: "unclassified",
  first: { role: "text" },
  operands: "command",
  elsewhere: true,
  prompts: "never",
  options: {
    "-v --volume --mount": "mount",
    "-e --env -u --user -w --workdir -p --publish --name --network --net --entrypoint --platform -l --label -m --memory":
      "text",
    "--cpus --restart -h --hostname --add-host --gpus --cap-add --cap-drop --device --pull --shm-size --tmpfs --index":
      "text",
  },
} as const;
const escapesContainer: Variant = {
  matching:
    /--privileged|(-v|--volume)[ =]\/(etc|root|home|var|usr|dev)?:|(source|src)=\/(,| )|docker\.sock|--pid[ =]host|--cap-add[ =](SYS_ADMIN|ALL)/,
  class: "security",
};
const typedInto: Variant = { flags: "-i --interactive --stdin", prompts: "idle" };
const composes = (subcommands: string): string =>
  `${each("docker-compose", subcommands)}, ${each("docker", subcommands.replace(/(^|, )/g, "$1compose "))}`;
const kubeOptions = {
  "-n --namespace --context --kubeconfig --kube-context -c --container -l --selector -o --output": "text",
} as const;
const infrastructure: Program = { class: "network_external", dryRunFlags: "--preview-only" };

export const cloudPrograms: Programs = {
  "docker, docker compose, docker-compose": {
    class: "unclassified",
    operands: "text",
    dryRunFlags: "--dry-run",
    options: { "-f --file -H --host --context -p --project-name --profile --project-directory": "text" },
  },
  [each("docker", "ps, images, logs, inspect, version, info, stats, top, history, system df, volume ls, network ls")]:
    looks,
  "docker build, docker pull": { class: "network_external", operands: "text" },
  [`${each("docker", "run, exec, container run, container exec")}, ${composes("run, exec")}`]: {
    ...inContainer,
    variants: [escapesContainer, typedInto],
  },
  [composes("down, rm")]: {
    class: "write_low",
    variants: [
      { flags: "-v --volumes", class: "write_high", instead: "Leave out -v, so that the volumes keep their data." },
    ],
  },
  [each(
    "docker",
    "system prune, system reset, volume prune, volume rm, volume remove, container prune, stack rm, service rm, swarm leave, secret rm, machine rm",
  )]: destroys,
  "docker image prune": { class: "write_low", variants: [{ flags: "-a --all", ...destroys }] },
  // With names from a listing, these take every container or image, and not only the agent's own.
  [each("docker", "rm, rmi, container rm, image rm, stop, kill")]: {
    class: "write_low",
    operands: "text",
    variants: [
      { matching: /(^| )\0( |$)/, ...destroys },
      { flags: "-v --volumes -a --all", ...destroys },
    ],
  },
  "docker push, docker stack deploy": { class: "deploy" },
  "docker login": { class: "identity" },
  "vagrant, minikube, kind, k3d, colima, limactl, multipass, virsh, lxc, incus, vboxmanage": {
    class: "unclassified",
    operands: "text",
    variants: [
      { matching: /^docker-env/, printsSetup: true },
      { ...reads, class: "read_only" },
      { verb: verbs("delete destroy undefine purge unregistervm vol-delete"), ...destroys },
    ],
  },

  "kubectl, helm": { class: "deploy", dryRunFlags: "--dry-run", options: kubeOptions },
  [each("kubectl", "get, describe")]: {
    class: "network_external",
    options: kubeOptions,
    // The default table shows only the names of secrets. Other output formats show their values.
    variants: [
      { matching: /^(?=(.*[ ,])?secrets?\b)(.* )?(-o(?! ?(name|wide))|--output|--template)/, class: "security" },
    ],
  },
  [each(
    "kubectl",
    "logs, top, explain, version, api-resources, api-versions, cluster-info, events, diff, wait, kustomize, port-forward, auth can-i, auth whoami, rollout status, rollout history, config, plugin",
  )]: { class: "network_external", operands: "text", options: kubeOptions },
  "kubectl config view": { ...looks, variants: [{ flags: "--raw --flatten", class: "security" }] },
  "kubectl completion, helm completion, gh completion": { ...looks, printsSetup: true },
  [each("kubectl", "run, debug")]: {
    ...inContainer,
    class: "deploy",
    options: { ...kubeOptions, "--image": "text" },
  },
  "kubectl exec": { ...inContainer, class: "deploy", looksInside: true, options: kubeOptions, variants: [typedInto] },
  [each(
    "helm",
    "list, ls, template, status, history, get, show, search, lint, version, env, repo, dependency, dep, package, pull, create, diff, verify",
  )]: { class: "network_external" },
  [`${each("kubectl", "delete, drain")}, ${each("helm", "uninstall, delete, del, un")}`]: destroys,

  "terraform, pulumi, cdk": infrastructure,
  [`${each("terraform", "destroy, state rm, state push, workspace delete, force-unlock, run-all destroy")}, ${each("pulumi", "destroy, down, stack rm, state delete")}, cdk destroy`]:
    { ...destroys, dryRunFlags: "--preview-only -dry-run" },
  [`${each("terraform", "apply, taint, import, state mv, run-all apply")}, pulumi up, cdk deploy`]: {
    class: "deploy",
    variants: [{ flags: "-destroy --destroy", ...destroys }],
  },
  "ansible-playbook": {
    class: "deploy",
    dryRunFlags: "--check -C --syntax-check --list-hosts --list-tasks --list-tags",
  },
  ansible: {
    class: "deploy",
    elsewhere: true,
    options: { "-a --args": "shell" },
    dryRunFlags: "--list-hosts --check",
    variants: [{ matching: /-m (ping|setup)\b/, class: "network_external" }],
  },
  "aws, gcloud, gsutil, bq, az, azd, oci, doctl, hcloud, linode-cli, ibmcloud, openstack, eksctl, s3cmd, mc, databricks":
    cloud,
  "heroku, fly, railway, netlify, wrangler, firebase, supabase, serverless, sam, sst, amplify, pscale, neonctl, turso, argocd, flux, nomad, consul, kamal":
    platform,
  "supabase db push, railway up": { class: "deploy", dryRunFlags: "--dry-run" },
  // These print an application's variables, secrets included.
  "heroku config, heroku config:get, railway variables, netlify env:list, netlify env:get": { class: "security" },
  "railway down": destroys,
  // With no subcommand it deploys.
  vercel: {
    ...platform,
    class: "deploy",
    variants: [
      reads,
      deletes,
      { matching: anyWord("dev build logs inspect whoami pull link"), class: "network_external" },
    ],
  },
};
