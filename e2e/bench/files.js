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

async function uploadAndDownload(url, headers, sizeInMegabytes) {
  const upload = request(url, { method: "PUT", headers });
  const chunks = Array(sizeInMegabytes).fill(MEGABYTE);
  const [[uploadResponse]] = await Promise.all([once(upload, "response"), pipeline(chunks, upload)]);
  uploadResponse.resume();
  assert.equal(uploadResponse.statusCode, 204);

  const [download] = await once(request(url, { headers }).end(), "response");
  const downloadedBytes = await download.reduce((total, chunk) => total + chunk.length, 0);
  assert.equal(downloadedBytes, sizeInMegabytes * 1e6);
}

export async function files(report) {
  const homes = newFolder();
  mkdirSync(join(homes, "user0"));

  const sftpCommand = `sftp_command = ["/usr/lib/openssh/sftp-server", "-d", "${homes}/{user}"]\n`;
  const withLocalHomes = (settings) => settings.replace("/home", homes) + sftpCommand;
  const portal = await startOnReplay({ jobs: 90, nodes: 32 }, withLocalHomes);

  const url = `${portal.url}/api/v1/systems/castor/files/content?path=data&replace=true`;
  const headers = { authorization: `Bearer ${await portal.newToken(portal.cookie)}` };

  await uploadAndDownload(url, headers, 20);
  const afterSmall = megabytes(portal.pid);
  await uploadAndDownload(url, headers, 2000);
  const afterLarge = megabytes(portal.pid);

  report({
    work: "Memory with a 2 GB upload and download, against 20 MB",
    target: "1.2 times",
    measured: `${round(afterLarge / afterSmall)} times (${afterLarge} and ${afterSmall} MB)`,
    isMet: afterLarge <= 1.2 * afterSmall,
  });
}
