/** Variables to remove. They name a socket, proxy or broker that a sandbox cannot reach, and may hold its password. */
const unreachable =
  /^(?:(?:npm_config_|yarn_|pip_)?(?:https?_|all_|ftp_|no_?)?proxy|SSH_AUTH_SOCK|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR|DISPLAY|WAYLAND_DISPLAY|LEDGER_NATS_URL)$/i;

/** The agent's environment, pointed at the proxy. Servers that it starts on its own loopback are reached directly. */
export function sandboxEnvironment(
  env: NodeJS.ProcessEnv,
  proxyPort: number,
  gitSettings: Readonly<Record<string, string>>,
): NodeJS.ProcessEnv {
  const [proxy, direct] = [`http://127.0.0.1:${proxyPort}`, "localhost,127.0.0.1,::1"];
  const given = Number(env.GIT_CONFIG_COUNT) || 0;
  const git = Object.entries(gitSettings).flatMap(([key, value], place) => [
    [`GIT_CONFIG_KEY_${given + place}`, key],
    [`GIT_CONFIG_VALUE_${given + place}`, value],
    ["GIT_CONFIG_COUNT", String(given + place + 1)],
  ]);
  return {
    ...Object.fromEntries([...Object.entries(env).filter(([name]) => !unreachable.test(name)), ...git]),
    ...{ HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: direct },
    ...{ http_proxy: proxy, https_proxy: proxy, no_proxy: direct },
    NODE_USE_ENV_PROXY: "1",
    LEDGER_SANDBOX: "1",
  };
}
