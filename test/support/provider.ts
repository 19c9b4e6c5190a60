// A real OpenID Connect provider on loopback. Its sign-in page asks only for an account's name.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";
import type { Page } from "playwright-core";
import type { TestTeam } from "./team.js";

const client = { client_id: "ledger", client_secret: "made-up-secret of the test's provider" };

export class TestProvider {
  /** Each account's claims, by its name. Its email is name@example.com unless they give another. */
  readonly accounts: Record<string, object> = {};
  readonly #server = createServer();
  issuer = "";

  /** Starts, and sets the team up to use it, with the groups `leads`, `audit` and `owners`. */
  async serve(team: TestTeam): Promise<this> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    // Another site than the team's, as a real provider is.
    this.issuer = `http://localhost:${(this.#server.address() as any).port}`;
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const provider = new Provider(this.issuer, {
      clients: [{ ...client, redirect_uris: [`${team.url}/sign-in/callback`] }],
      jwks: { keys: [privateKey.export({ format: "jwk" }) as any] },
      cookies: { keys: ["made-up"] },
      claims: { email: ["email", "email_verified"], groups: ["groups"] },
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, ...this.accounts[sub] }),
      }),
    });
    const answer = provider.callback();
    this.#server.on("request", async (request, response) => {
      const url = new URL(request.url!, this.issuer);
      if (!url.pathname.startsWith("/interaction/")) return answer(request, response);
      const accountId = url.searchParams.get("account");
      if (accountId === null)
        return response.setHeader("content-type", "text/html").end('<form><input name="account"></form>');
      if (!this.accounts[accountId]) return provider.interactionFinished(request, response, { error: "access_denied" });
      const grant = new provider.Grant({ accountId, clientId: client.client_id });
      grant.addOIDCScope("openid email groups");
      const consent = { grantId: await grant.save() };
      return provider.interactionFinished(request, response, { login: { accountId }, consent });
    });
    const groups = ["--approver", "leads", "--auditor", "audit", "--admin", "owners"];
    const { code, stderr } = await team.server.run(
      ["team", "oidc", "--issuer", this.issuer, "--client-id", client.client_id, ...groups],
      { env: { LEDGER_OIDC_CLIENT_SECRET: client.client_secret } },
    );
    if (code !== 0) throw new Error(`team oidc exited ${code}: ${stderr}`);
    return this;
  }

  /** Opens an address of Watch, and signs in from there as a person would. */
  async signIn(page: Page, url: string, account: string): Promise<void> {
    await page.goto(url);
    await page.getByRole("link", { name: "Sign in with your organisation" }).click();
    await page.locator("[name=account]").fill(account);
    await page.keyboard.press("Enter");
    await page.waitForURL(({ origin }) => origin === new URL(url).origin);
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }
}
