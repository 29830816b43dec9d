// An OpenID provider for trying the portal: three example accounts, and one password that secrets.sh made.
import { createHash, generateKeyPairSync, randomUUID, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

const STACK = process.env.STACK ?? "/stack";
const BIND = process.env.BIND ?? "0.0.0.0";
const PORTAL_PORT = process.env.PORTAL_PORT ?? "8080";
const PROVIDER_PORT = process.env.PROVIDER_PORT ?? "8081";

const PEOPLE = new Map([
  ["alice", { name: "alice", preferred_username: "alice" }],
  ["bob", { name: "bob", preferred_username: "bob" }],
  ["admin", { name: "admin", groups: ["admins"] }],
]);

function readSecret(name) {
  return readFileSync(`${STACK}/secrets/${name}`, "utf8").trim();
}

function sha256(word) {
  return createHash("sha256").update(word).digest();
}

/** Compares digests, because `timingSafeEqual` needs inputs of one length. */
function isPassword(typed) {
  return timingSafeEqual(sha256(typed), sha256(readSecret("people")));
}

function newSigningKey() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return privateKey.export({ format: "jwk" });
}

const provider = new Provider(`http://127.0.0.1:${PROVIDER_PORT}`, {
  clients: [
    {
      client_id: "portal",
      client_secret: readSecret("client"),
      redirect_uris: [`http://127.0.0.1:${PORTAL_PORT}/auth/callback`],
    },
  ],
  jwks: { keys: [newSigningKey()] },
  cookies: { keys: [randomUUID()] },
  claims: { profile: ["name", "preferred_username", "groups"], email: ["email"] },
  // The library's own form takes any password.
  features: { devInteractions: { enabled: false } },
  ttl: { AccessToken: 600, Grant: 3600, IdToken: 600, Interaction: 600, Session: 3600 },
  findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...PEOPLE.get(sub) }) }),
});

function signInPage(note) {
  const options = [...PEOPLE.keys()].map((name) => `<option>${name}`).join("");

  return `<!doctype html>
<html lang="en">
<title>Sign in</title>
<meta name="color-scheme" content="light dark">
<form method="post" style="display: grid; gap: 1rem; width: 18rem; margin: 15vh auto; font-family: system-ui">
  <h1>Sign in</h1>
  <p>${note}</p>
  <label>Account <select name="login">${options}</select></label>
  <label>Password <input type="password" name="password" required></label>
  <button>Sign in</button>
</form>`;
}

/** Shows the form until it comes back with the password, and then finishes the sign-in. */
async function handleSignIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const fields = new URLSearchParams(await text(request));
  const accountId = fields.get("login");

  if (!PEOPLE.has(accountId) || !isPassword(fields.get("password") ?? "")) {
    const note = accountId
      ? "That is not the password."
      : "The top of docker-compose.yml says how to read the password.";
    response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(signInPage(note));
    return;
  }

  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const grantId = await grant.save();

  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId } });
}

const handleProtocol = provider.callback();

const server = createServer(async (request, response) => {
  if (!request.url.startsWith("/interaction/")) {
    await handleProtocol(request, response);
    return;
  }

  try {
    await handleSignIn(request, response);
  } catch {
    response.writeHead(400).end("This sign-in has expired. Start again from the portal.");
  }
});

server.listen(Number(PROVIDER_PORT), BIND);
