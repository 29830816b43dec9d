// Sign-in against a real OpenID provider, on both databases.
import assert from "node:assert/strict";
import { after, before, beforeEach, describe, test } from "node:test";

import { inspect, launchBrowser, newPage, press } from "./support/browser.js";
import { newPostgresDatabase, startPortal } from "./support/portal.js";
import { freePort } from "./support/ports.js";
import { CLIENT, startProvider } from "./support/provider.js";

const DATABASES = { SQLite: () => "sqlite:portal.db", PostgreSQL: () => newPostgresDatabase(`sign_in_${process.pid}`) };

for (const [database, databaseUrl] of Object.entries(DATABASES)) {
  describe(`OpenID Connect, on ${database}`, () => {
    const people = {
      alice: { name: "<b>alice</b>", email: "alice@example.org", preferred_username: "alice", groups: ["staff", "hpc-admins"] },
      bob: { preferred_username: "bob", groups: ["hpc-editors"] },
      namesake: { preferred_username: "alice" },
      guest: { name: "guest" },
    };
    let browser, provider, portal, url;

    before(async () => {
      const listen = `127.0.0.1:${await freePort()}`;
      url = `http://${listen}`;
      [browser, provider] = [await launchBrowser(), await startProvider(url, people)];
      portal = await startPortal(`
        server.listen = "${listen}"
        database.url = "${databaseUrl()}"
        site.account_help = "Write to **the help desk**."
        [auth.oidc]
        issuer = "${provider.issuer}"
        client_id = "${CLIENT.client_id}"
        client_secret = "${CLIENT.client_secret}"
        username_claim = "preferred_username"
        admin_groups = ["hpc-admins"]
        editor_groups = ["hpc-editors"]`);
    });
    // Each test therefore also meets a rotated key.
    beforeEach(() => provider.restart());
    after(() => Promise.all([browser?.close(), provider?.stop(), portal?.stop()]));

    async function atProvider(t, login) {
      const page = await newPage(t, browser);
      await page.goto(`${url}/account`);
      await page.locator("[name=login]").fill(login);
      await page.locator("[name=password]").fill("any");
      await press(page, "Sign-in");
      return page;
    }

    async function signIn(t, login) {
      const page = await atProvider(t, login);
      await press(page, "Continue");
      await page.waitForURL(`${url}/**`);
      return page;
    }

    const me = async (page) => (await page.request.get(`${url}/api/v1/me`)).json();

    test("returns to the page that was asked for, with claims from userinfo", async (t) => {
      const page = await signIn(t, "alice");
      assert.equal(page.url(), `${url}/account`);
      assert.deepEqual(await page.locator(".specs dd").allTextContents(), ["<b>alice</b>", "alice@example.org", "alice", "admin"]);
    });

    test("takes claims from the ID token, and the role follows the groups", async (t) => {
      provider.restart({ claimsInIdToken: true });
      const editor = await me(await signIn(t, "bob"));
      people.bob.groups = [];
      const user = await me(await signIn(t, "bob"));
      assert.deepEqual([editor.role, user.role, user.id], ["editor", "user", editor.id]);
    });

    test("a second person with the same name does not get the cluster account", async (t) => {
      const [first, second] = [await me(await signIn(t, "alice")), await me(await signIn(t, "namesake"))];
      assert.deepEqual([first.unix_name, second.unix_name], ["alice", null]);
    });

    test("someone with no cluster account can read, and is told how to get one", async (t) => {
      const page = await signIn(t, "guest");
      await page.goto(url);
      assert.match(await page.locator(".notice").innerText(), /needs a cluster account.*the help desk/s);
      await inspect(page, "no-account");
      await page.goto(`${url}/systems/castor`);
      assert.match(await page.locator("h1").innerText(), /Castor/);
    });

    test("a signature that does not match the published key signs no one in", async (t) => {
      provider.restart({ publishOtherKey: true });
      const page = await signIn(t, "alice");
      assert.match(await page.locator("main").innerText(), /could not be verified/);
      assert.equal((await me(page)).code, "not_signed_in");
    });

    test("an answer works only in the browser that asked for it", async (t) => {
      const page = await atProvider(t, "alice");
      await page.context().clearCookies({ name: /^hpc_portal_attempt/ });
      await press(page, "Continue");
      await page.getByText("was not started in this browser").waitFor();
      assert.equal((await me(page)).code, "not_signed_in");
    });

    test("a refusal and an outage at the provider are explained", async (t) => {
      const page = await atProvider(t, "alice");
      await page.getByRole("button", { name: "Continue" }).waitFor();
      await page.getByRole("link", { name: "Cancel" }).click();
      await page.getByText("did not sign you in: End-User aborted").waitFor();
      provider.isDown = true;
      t.after(() => (provider.isDown = false));
      assert.equal((await page.goto(`${url}/account`)).status(), 503);
      await page.getByText("The sign-in service is not working").waitFor();
    });

    test("a link from the command line signs in while the provider is down", async (t) => {
      const page = await newPage(t, browser);
      provider.isDown = true;
      t.after(() => (provider.isDown = false));
      await page.goto(portal.run("login-link", "dora", "--role", "admin"));
      await inspect(page, "sign-in-link");
      await press(page, "Sign in as dora");
      await page.locator(".account summary").waitFor();
      assert.equal((await me(page)).role, "admin");
    });

    test("signing out ends the login on the server, and can end the provider's", async (t) => {
      const page = await signIn(t, "alice");
      const cookies = await page.context().cookies();
      await page.locator(".account summary").click();
      await press(page, "Sign out");
      await page.getByText("You are signed out").waitFor();
      await inspect(page, "signed-out");
      await page.getByRole("link", { name: "Sign out there too" }).click();
      await press(page, "Yes, sign me out");
      await page.getByText("Sign-out Success").waitFor();
      await page.context().addCookies(cookies);
      await page.goto(`${url}/account`);
      await page.locator("[name=login]").waitFor();
    });
  });
}
