// Transfers through a real SFTP server.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";

import { newFolder } from "../support/processes.js";
import { startOnReplay } from "./portal.js";
import { megabytes, round } from "./tools.js";

const MEGABYTE = Buffer.alloc(1e6, "data");

export async function files(report) {
  const homes = newFolder();
  mkdirSync(join(homes, "user0"));
  const settings = (text) => `${text.replace("/home", homes)}sftp_command = ["/usr/lib/openssh/sftp-server", "-d", "${homes}/{user}"]\n`;
  const portal = await startOnReplay({ jobs: 90, nodes: 32 }, settings);
  const [url, headers] = [`${portal.url}/api/v1/systems/castor/files/content?path=data&replace=true`, { authorization: `Bearer ${await portal.token(portal.cookie)}` }];

  async function memoryAfter(size) {
    const upload = request(url, { method: "PUT", headers });
    const [[stored]] = await Promise.all([once(upload, "response"), pipeline(Array(size).fill(MEGABYTE), upload)]);
    assert.equal(stored.resume().statusCode, 204);
    const [download] = await once(request(url, { headers }).end(), "response");
    assert.equal(await download.reduce((sum, chunk) => sum + chunk.length, 0), size * 1e6);
    return megabytes(portal.pid);
  }
  const [small, large] = [await memoryAfter(20), await memoryAfter(2000)];
  report("Memory with a 2 GB upload and download, against 20 MB", "1.2 times", `${round(large / small)} times (${large} and ${small} MB)`, large <= 1.2 * small);
}
