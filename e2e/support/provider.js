// A real OpenID provider on loopback.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

import Provider from "oidc-provider";

// The provider warns at each start that it is set up for development.
console.warn = () => {};
console.info = () => {};

export const CLIENT = { client_id: "portal", client_secret: "a secret: with+odd/characters" };

function newKey() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { ...privateKey.export({ format: "jwk" }), kid: randomUUID() };
}

/** The request handler of a provider with a new signing key. `publishOtherKey` makes its signatures unverifiable. */
function newHandler({ issuer, portalUrl, people, claimsInIdToken = false, publishOtherKey = false }) {
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [`${portalUrl}/auth/callback`] }],
    jwks: { keys: [newKey()] },
    cookies: { keys: [randomUUID()] },
    pkce: { required: () => true },
    claims: { profile: ["name", "preferred_username", "groups"], email: ["email"] },
    conformIdTokenClaims: !claimsInIdToken,
    features: { userinfo: { enabled: !claimsInIdToken } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  });

  provider.use(async (context, next) => {
    await next();

    // The provider's own forms would fetch a font from another host.
    if (typeof context.body === "string") {
      context.body = context.body.replace(/@import url\(.*?\);/g, "");
    }
    if (publishOtherKey && context.path === "/jwks") {
      context.body = { keys: [{ ...context.body.keys[0], n: newKey().n }] };
    }
  });

  return provider.callback();
}

/** `people` maps each login to its claims. */
export async function startProvider(portalUrl, people) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");

  const issuer = `http://127.0.0.1:${server.address().port}`;
  let handler = newHandler({ issuer, portalUrl, people });

  const control = {
    issuer,
    isDown: false,

    /** Starts again with a new signing key. Takes the options of `newHandler`. */
    restart(options) {
      handler = newHandler({ issuer, portalUrl, people, ...options });
    },

    stop() {
      server.close();
      server.closeAllConnections();
    },
  };

  server.on("request", (request, response) => {
    if (control.isDown) {
      response.writeHead(502).end();
    } else {
      handler(request, response);
    }
  });

  return control;
}

/** Fills in and sends the provider's form, which takes any password. */
export async function signInAtProvider(page, login) {
  await page.locator("[name=login]").fill(login);
  await page.locator("[name=password]").fill("any");
  await page.getByRole("button", { name: "Sign-in", exact: true }).click();
}
