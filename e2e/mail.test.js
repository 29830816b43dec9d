// Mail whose fate the portal cannot know.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";

import { inspect, launchBrowser, newPage, press } from "./support/browser.js";
import { lspciWithNarrowLink, startPortal } from "./support/portal.js";
import { freePort } from "./support/ports.js";
import { until } from "./support/processes.js";

const METRICS_TOKEN = "0123456789abcdef";

let browser;

before(async () => {
  browser = await launchBrowser();
});

after(() => browser?.close());

/** Reads each message whole. While `mail.hangsUp`, it then closes the connection in place of an answer. */
function serveSmtp(socket, mail) {
  let recipient;
  let isInMessage = false;

  const lines = createInterface(socket);
  lines.on("error", () => socket.destroy());
  lines.on("line", (line) => {
    if (isInMessage) {
      if (line !== ".") return;

      mail.recipients.push(recipient);
      if (mail.hangsUp) {
        socket.destroy();
        return;
      }
    }

    recipient = line.match(/^RCPT TO:<(.*)>/)?.[1] ?? recipient;
    isInMessage = line === "DATA";
    socket.write(isInMessage ? "354 go on\r\n" : "250 ok\r\n");
  });

  socket.write("220 ready\r\n");
}

async function startMailServer(t) {
  const mail = { hangsUp: true, recipients: [] };
  const server = createServer((socket) => serveSmtp(socket, mail));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());

  mail.port = server.address().port;
  return mail;
}

function cutOffMessages(page) {
  return page.getByRole("listitem").filter({ hasText: "Send again" });
}

async function countCutOffMessages(page, url) {
  await page.goto(`${url}/admin`);
  return cutOffMessages(page).count();
}

async function decideOnMessage(page, recipient, choice) {
  const message = cutOffMessages(page).filter({ hasText: recipient });
  await message.getByRole("button", { name: choice }).click();
  await message.waitFor({ state: "detached" });
}

async function isOutboxEmpty(url) {
  const response = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${METRICS_TOKEN}` } });
  const metrics = await response.text();
  return metrics.includes("\nhpc_portal_outbox_messages 0");
}

test("an admin sends one cut-off message again, and discards another", async (t) => {
  const mail = await startMailServer(t);
  const listen = `127.0.0.1:${await freePort()}`;
  const url = `http://${listen}`;
  const portal = await startPortal(`
    server.listen = "${listen}"
    server.metrics_token = "${METRICS_TOKEN}"
    mail = { url = "smtp://127.0.0.1:${mail.port}", from = "hpc@example.org" }
    alerts.email = ["day@example.org", "night@example.org"]`);
  t.after(portal.stop);

  // The name is too long for a phone's masthead.
  const page = await newPage(t, browser);
  await page.goto(portal.run("login-link", "the-operations-desk-of-the-centre", "--role", "admin"));
  await page.getByRole("button", { name: "Sign in as" }).click();
  await page.locator(".account summary").waitFor();

  await page.goto(`${url}/systems/tribe/health/paste`);
  await page.getByLabel("Paste the output").fill(lspciWithNarrowLink());
  await page.getByLabel("Node", { exact: true }).fill("icompute-0-3");
  await press(page, "Judge it");
  await page.getByText("PCIe link is narrow").waitFor();

  await until("both messages", async () => (await countCutOffMessages(page, url)) === 2, 500);
  await inspect(page, "admin-mail");
  assert.deepEqual(mail.recipients.sort(), ["day@example.org", "night@example.org"]);

  mail.recipients = [];
  mail.hangsUp = false;
  await decideOnMessage(page, "night@", "Discard");
  await decideOnMessage(page, "day@", "Send again");

  // An empty outbox shows that the discarded message is not merely late.
  await until("an empty outbox", () => isOutboxEmpty(url), 500);
  assert.deepEqual(mail.recipients, ["day@example.org"]);
});
