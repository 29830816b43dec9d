// Mail whose fate the portal cannot know.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";

import { inspect, launchBrowser, newPage, press } from "./support/browser.js";
import { fixture, startPortal } from "./support/portal.js";
import { freePort } from "./support/ports.js";
import { until } from "./support/processes.js";

const METRICS_TOKEN = "0123456789abcdef";

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

/** Reads each letter whole. While `hangsUp`, it then closes the connection in place of an answer. */
async function startMailServer(t) {
  const mail = { hangsUp: true, recipients: [] };
  const server = createServer((socket) => {
    let recipient, isInLetter;
    socket.write("220 ready\r\n");
    createInterface(socket).on("error", () => socket.destroy()).on("line", (line) => {
      if (isInLetter && line !== ".") return;
      if (isInLetter) {
        mail.recipients.push(recipient);
        if (mail.hangsUp) return socket.destroy();
      }
      recipient = line.match(/^RCPT TO:<(.*)>/)?.[1] ?? recipient;
      isInLetter = line === "DATA";
      socket.write(isInLetter ? "354 go on\r\n" : "250 ok\r\n");
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return Object.assign(mail, { port: server.address().port });
}

test("an admin sends one cut-off letter again, and discards another", async (t) => {
  const [mail, listen] = [await startMailServer(t), `127.0.0.1:${await freePort()}`];
  const portal = await startPortal(`
    server.listen = "${listen}"
    server.metrics_token = "${METRICS_TOKEN}"
    mail = { url = "smtp://127.0.0.1:${mail.port}", from = "hpc@example.org" }
    alerts.email = ["day@example.org", "night@example.org"]`);
  t.after(portal.stop);
  const page = await newPage(t, browser);
  // The name is too long for a phone's masthead.
  await page.goto(portal.run("login-link", "the-operations-desk-of-the-centre", "--role", "admin"));
  await page.getByRole("button", { name: "Sign in as" }).click();
  await page.locator(".account summary").waitFor();

  await page.goto(`http://${listen}/systems/tribe/health/paste`);
  await page.getByLabel("Paste the output").fill(fixture("lspci").replace("x8 (down", "x4 (down"));
  await page.getByLabel("Node", { exact: true }).fill("icompute-0-3");
  await press(page, "Judge it");
  await page.getByText("PCIe link is narrow").waitFor();
  const letters = page.getByRole("listitem").filter({ hasText: "Send again" });
  await until("both letters", async () => (await page.goto(`http://${listen}/admin`)) && (await letters.count()) === 2, 500);
  await inspect(page, "admin-mail");
  assert.deepEqual(mail.recipients.splice(0).sort(), ["day@example.org", "night@example.org"]);

  mail.hangsUp = false;
  for (const [address, choice] of [["night@", "Discard"], ["day@", "Send again"]]) {
    const letter = letters.filter({ hasText: address });
    await letter.getByRole("button", { name: choice }).click();
    await letter.waitFor({ state: "detached" });
  }
  // An empty outbox shows that the discarded one is not merely late.
  const metrics = async () => (await fetch(`http://${listen}/metrics`, { headers: { authorization: `Bearer ${METRICS_TOKEN}` } })).text();
  await until("an empty outbox", async () => (await metrics()).includes("\nhpc_portal_outbox_messages 0"), 500);
  assert.deepEqual(mail.recipients, ["day@example.org"]);
});
