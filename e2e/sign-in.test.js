// Sign-in against a real OpenID provider, on both databases.
import assert from "node:assert/strict";
import { after, before, beforeEach, describe, test } from "node:test";

import { inspect, launchBrowser, newPage, press } from "./support/browser.js";
import { newPostgresDatabase, startPortal } from "./support/portal.js";
import { freePort } from "./support/ports.js";
import { CLIENT, signInAtProvider, startProvider } from "./support/provider.js";

describe("OpenID Connect, on SQLite", () => {
  defineTests(() => "sqlite:portal.db");
});

describe("OpenID Connect, on PostgreSQL", () => {
  defineTests(() => newPostgresDatabase(`sign_in_${process.pid}`));
});

/** `newDatabase` returns the URL of an empty database. */
function defineTests(newDatabase) {
  const people = {
    alice: {
      name: "<b>alice</b>",
      email: "alice@example.org",
      preferred_username: "alice",
      groups: ["staff", "hpc-admins"],
    },
    bob: { preferred_username: "bob", groups: ["hpc-editors"] },
    namesake: { preferred_username: "alice" },
    guest: { name: "guest" },
  };

  let browser;
  let provider;
  let portal;
  let url;

  before(async () => {
    const listen = `127.0.0.1:${await freePort()}`;
    url = `http://${listen}`;

    browser = await launchBrowser();
    provider = await startProvider(url, people);
    portal = await startPortal(`
      server.listen = "${listen}"
      database.url = "${newDatabase()}"
      site.account_help = "Write to **the help desk**."
      [auth.oidc]
      issuer = "${provider.issuer}"
      client_id = "${CLIENT.client_id}"
      client_secret = "${CLIENT.client_secret}"
      username_claim = "preferred_username"
      admin_groups = ["hpc-admins"]
      editor_groups = ["hpc-editors"]`);
  });

  // A restart changes the provider's key, so each test also meets a rotated key.
  beforeEach(() => provider.restart());

  after(() => Promise.all([browser?.close(), provider?.stop(), portal?.stop()]));

  /** Stops where the provider asks for consent. */
  async function beginSignIn(t, login) {
    const page = await newPage(t, browser);
    await page.goto(`${url}/account`);
    await signInAtProvider(page, login);
    return page;
  }

  async function signIn(t, login) {
    const page = await beginSignIn(t, login);
    await press(page, "Continue");
    await page.waitForURL(`${url}/**`);
    return page;
  }

  async function whoAmI(page) {
    const response = await page.request.get(`${url}/api/v1/me`);
    return response.json();
  }

  /** The provider stays down until the test ends. */
  function takeProviderDown(t) {
    provider.isDown = true;
    t.after(() => {
      provider.isDown = false;
    });
  }

  test("returns to the page that was asked for, with claims from userinfo", async (t) => {
    const page = await signIn(t, "alice");
    assert.equal(page.url(), `${url}/account`);

    const details = await page.locator(".specs dd").allTextContents();
    assert.deepEqual(details, ["<b>alice</b>", "alice@example.org", "alice", "admin"]);
  });

  test("takes claims from the ID token, and the role follows the groups", async (t) => {
    provider.restart({ claimsInIdToken: true });
    const inGroup = await whoAmI(await signIn(t, "bob"));
    assert.equal(inGroup.role, "editor");

    people.bob.groups = [];
    const outOfGroup = await whoAmI(await signIn(t, "bob"));
    assert.equal(outOfGroup.role, "user");
    assert.equal(outOfGroup.id, inGroup.id);
  });

  test("a second person with the same name does not get the cluster account", async (t) => {
    const alice = await whoAmI(await signIn(t, "alice"));
    const namesake = await whoAmI(await signIn(t, "namesake"));

    assert.equal(alice.unix_name, "alice");
    assert.equal(namesake.unix_name, null);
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
    assert.equal((await whoAmI(page)).code, "not_signed_in");
  });

  test("an answer works only in the browser that asked for it", async (t) => {
    const page = await beginSignIn(t, "alice");
    await page.context().clearCookies({ name: /^hpc_portal_attempt/ });
    await press(page, "Continue");

    await page.getByText("was not started in this browser").waitFor();
    assert.equal((await whoAmI(page)).code, "not_signed_in");
  });

  test("a refusal and an outage at the provider are explained", async (t) => {
    const page = await beginSignIn(t, "alice");
    await page.getByRole("button", { name: "Continue" }).waitFor();
    await page.getByRole("link", { name: "Cancel" }).click();
    await page.getByText("did not sign you in: End-User aborted").waitFor();

    takeProviderDown(t);
    const response = await page.goto(`${url}/account`);
    assert.equal(response.status(), 503);
    await page.getByText("The sign-in service is not working").waitFor();
  });

  test("a link from the command line signs in while the provider is down", async (t) => {
    const page = await newPage(t, browser);
    takeProviderDown(t);

    await page.goto(portal.run("login-link", "dora", "--role", "admin"));
    await inspect(page, "sign-in-link");

    await press(page, "Sign in as dora");
    await page.locator(".account summary").waitFor();
    assert.equal((await whoAmI(page)).role, "admin");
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

    // The old cookies must now lead to the provider's form.
    await page.context().addCookies(cookies);
    await page.goto(`${url}/account`);
    await page.locator("[name=login]").waitFor();
  });
}
