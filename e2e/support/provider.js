// A real OpenID provider on loopback.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

import Provider from "oidc-provider";

// The provider warns at each start that it is set up for development.
console.warn = console.info = () => {};

export const CLIENT = { client_id: "portal", client_secret: "a secret: with+odd/characters" };

async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  return server;
}

function newKey() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { ...privateKey.export({ format: "jwk" }), kid: randomUUID() };
}

/** `people` maps each login to its claims. */
export async function startProvider(portalUrl, people) {
  let answer;
  const server = await listen((request, response) => (control.isDown ? response.writeHead(502).end() : answer(request, response)));
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const control = {
    issuer,
    isDown: false,
    /** Starts again with a new signing key. `publishOtherKey` makes its signatures unverifiable. */
    restart({ claimsInIdToken = false, publishOtherKey = false } = {}) {
      const key = newKey();
      const provider = new Provider(issuer, {
        clients: [{ ...CLIENT, redirect_uris: [`${portalUrl}/auth/callback`] }],
        jwks: { keys: [key] },
        cookies: { keys: [randomUUID()] },
        pkce: { required: () => true },
        claims: { profile: ["name", "preferred_username", "groups"], email: ["email"] },
        conformIdTokenClaims: !claimsInIdToken,
        features: { userinfo: { enabled: !claimsInIdToken } },
        ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
        findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
      });
      provider.use(async (context, next) => {
        await next();
        // The provider's own forms would fetch a font from another host.
        if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
        if (publishOtherKey && context.path === "/jwks") context.body = { keys: [{ ...context.body.keys[0], n: newKey().n }] };
      });
      answer = provider.callback();
    },
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
  control.restart();
  return control;
}
