// An OpenID provider for trying the portal: three example accounts, and one password that secrets.sh made.
import { createHash, generateKeyPairSync, randomUUID, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

const { STACK = "/stack", BIND = "0.0.0.0", PORTAL_PORT = "8080", PROVIDER_PORT = "8081" } = process.env;
const PEOPLE = new Map([
  ["alice", { name: "alice", preferred_username: "alice" }],
  ["bob", { name: "bob", preferred_username: "bob" }],
  ["admin", { name: "admin", groups: ["admins"] }],
]);
const secret = (name) => readFileSync(`${STACK}/secrets/${name}`, "utf8").trim();
const digest = (word) => createHash("sha256").update(word).digest();

const provider = new Provider(`http://127.0.0.1:${PROVIDER_PORT}`, {
  clients: [{ client_id: "portal", client_secret: secret("client"), redirect_uris: [`http://127.0.0.1:${PORTAL_PORT}/auth/callback`] }],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  claims: { profile: ["name", "preferred_username", "groups"], email: ["email"] },
  // The library's own form takes any password.
  features: { devInteractions: { enabled: false } },
  ttl: { AccessToken: 600, Grant: 3600, IdToken: 600, Interaction: 600, Session: 3600 },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...PEOPLE.get(sub) }) }),
});

const form = (note) => `<!doctype html><html lang="en"><title>Sign in</title><meta name="color-scheme" content="light dark">
<form method="post" style="display: grid; gap: 1rem; width: 18rem; margin: 15vh auto; font-family: system-ui">
<h1>Sign in</h1><p>${note}</p>
<label>Account <select name="login">${[...PEOPLE.keys()].map((name) => `<option>${name}`).join("")}</select></label>
<label>Password <input type="password" name="password" required></label><button>Sign in</button></form>`;

async function interact(request, response) {
  const [{ params }, sent] = [await provider.interactionDetails(request, response), new URLSearchParams(await text(request))];
  const accountId = sent.get("login");
  if (!PEOPLE.has(accountId) || !timingSafeEqual(digest(sent.get("password") ?? ""), digest(secret("people")))) {
    const note = accountId ? "That is not the password." : "The top of docker-compose.yml says how to read the password.";
    return response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(form(note));
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const answer = provider.callback();
createServer((request, response) => {
  if (!request.url.startsWith("/interaction/")) return answer(request, response);
  return interact(request, response).catch(() => response.writeHead(400).end("This sign-in has expired. Start again from the portal."));
}).listen(Number(PROVIDER_PORT), BIND);
