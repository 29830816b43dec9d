// Follows docs/install.md on a scratch copy of this machine's system folders.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { appendFileSync, copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";

import { launchBrowser, newPage, press } from "./support/browser.js";
import { runGpuJob } from "./support/jobs.js";
import { ROOT } from "./support/portal.js";
import { freePort } from "./support/ports.js";
import { cleanUp, firstLine, later, newFolder, start, startSlurm } from "./support/processes.js";
import { CLIENT, startProvider } from "./support/provider.js";

after(cleanUp);

/** Returns a root shell there. Its changes and its processes end with the test. */
async function scratchMachine(home) {
  const setUp = `mount -t tmpfs scratch "$0"
    for top in etc usr var; do mkdir "$0/$top" "$0/$top.work"; mount -t overlay scratch -o "lowerdir=/$top,upperdir=$0/$top,workdir=$0/$top.work" /$top; done
    mount -t tmpfs -o mode=755 scratch /run
    rm -f /etc/nginx/sites-enabled/*
    install "${ROOT}e2e/support/systemctl" /usr/local/sbin
    echo ready; exec sleep infinity`;
  const holder = start("unshare", ["--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", setUp, newFolder()], { killSignal: "SIGKILL" });
  await firstLine(holder);
  const inside = [`--mount=/proc/${holder.pid}/ns/mnt`, `--pid=/proc/${holder.pid}/ns/pid_for_children`, "bash", "-euc"];
  const env = { PATH: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", DEBIAN_FRONTEND: "noninteractive" };
  return (lines) =>
    promisify(execFile)("nsenter", [...inside, `cd ${home}\n${lines}`], { env }).then(
      ({ stdout }) => stdout,
      ({ stdout, stderr }) => assert.fail(`${lines}\n${stdout}${stderr}`),
    );
}

test("a new admin installs the package, connects it, and a user runs a GPU job", { skip: process.getuid() !== 0 && "installing needs root" }, async (t) => {
  const [tarball, deb] = execFileSync(join(ROOT, "scripts/package"), ["--debug"], { encoding: "utf8", stdio: "pipe" }).trim().split("\n");
  const [home, slurm, port, inner, plain] = [newFolder(), await startSlurm(2), await freePort(), await freePort(), await freePort()];
  const url = `https://127.0.0.1:${port}`;
  const provider = await startProvider(url, { alice: { preferred_username: "alice" }, admin: { name: "admin", groups: ["hpc-admins"] } });
  const [sh, browser] = [await scratchMachine(home), await launchBrowser()];
  later(provider.stop);
  later(() => browser.close());

  // What the guide tells the admin to have at hand.
  copyFileSync(deb, join(home, basename(deb)));
  copyFileSync(slurm.jwt_key_file, join(home, "jwt_hs256.key"));
  writeFileSync(join(home, "oidc-secret"), `${CLIENT.client_secret}\n`);
  await sh(`useradd -u 61001 alice; useradd -u 61006 portal
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=portal -addext subjectAltName=IP:127.0.0.1 -keyout /etc/ssl/private/hpc-portal.key -out /etc/ssl/certs/hpc-portal.pem`);

  const ours = {
    "https://hpc.example.org": url,
    "https://id.example.org/realms/hpc": provider.issuer,
    'client_id = "hpc-portal"': `client_id = "${CLIENT.client_id}"`,
    "https://slurm.example.org:6820": slurm.url,
    '"login.example.org"': `"127.0.0.1"\nport = ${slurm.ssh.port}`,
    "ssh-ed25519 AAAA…": slurm.ssh.host_key,
    "127.0.0.1:8080": `127.0.0.1:${inner}`,
    "s/hpc.example.org/YOUR-HOST/": `s/listen 80/listen 127.0.0.1:${plain}/; s/listen 443/listen 127.0.0.1:${port}/; s/:8080/:${inner}/`,
  };
  const guide = readFileSync(join(ROOT, "docs/install.md"), "utf8").split("## Other ways")[0];
  const blocks = [...guide.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => Object.entries(ours).reduce((text, pair) => text.replaceAll(...pair), block));
  let [functions, printed] = ["", ""];
  for (const block of blocks) {
    printed += await sh(functions + block);
    functions += block.match(/^\w+\(\) .*\n/m) ?? "";
    // The one step that is taken on another host.
    if (block.includes("ssh-keygen")) appendFileSync(`${slurm.ssh.ca_key_file}.pub`, await sh("cat /etc/hpc-portal/keys/ssh-ca.pub"));
  }
  for (const topic of ["database", "sign-in", "castor keys", "castor tokens", "castor clock", "castor accounting", "castor SFTP"]) {
    assert.match(printed, new RegExp(`^ok +${topic}:`, "m"));
  }

  async function signIn(login) {
    const page = await newPage(t, browser, { ignoreHTTPSErrors: true });
    await page.goto(`${url}/account`);
    await page.locator("[name=login]").fill(login);
    await page.locator("[name=password]").fill("any");
    await press(page, "Sign-in");
    await press(page, "Continue");
    await page.waitForURL(`${url}/account`);
    return page;
  }
  const [alice, admin] = [await signIn("alice"), await signIn("admin")];
  const job = await runGpuJob(alice, url);
  assert.match(execFileSync(slurm.login, ["root", "scontrol", "show", "job", job], { encoding: "utf8" }), /UserId=alice.*gres\/gpu=1/s);
  assert.equal(await alice.evaluate(() => performance.getEntriesByType("navigation")[0].nextHopProtocol), "h2");
  await admin.goto(`${url}/admin/audit`);
  await admin.getByRole("row", { name: `alice Submitted castor/${job}` }).waitFor();

  await t.test("the keys and the rules are out of the web process's reach", async () => {
    await sh("cd /etc/hpc-portal; runuser -u hpc-portal -- sh -ec 'test -r portal.toml -a ! -w portal.toml -a ! -w . -a ! -r keys/jwt.key -a ! -r keys/ssh-ca'");
    await sh("runuser -u alice -- test ! -w /run/hpc-portal-signer/socket");
    const signed = await sh("cat /var/log/hpc-portal-signer.log");
    for (const what of ["a Slurm token", "an SSH certificate"]) assert.match(signed, new RegExp(`signed .*user="alice" what="${what}`));
  });

  await t.test("nginx passes on the client's address and its own id, and hides the metrics", async () => {
    const curl = `curl --silent --noproxy '*' --cacert /etc/ssl/certs/hpc-portal.pem --interface 127.0.0.5 --output /dev/null`;
    const id = await sh(`${curl} --write-out '%header{x-request-id}' --header 'X-Forwarded-For: 192.0.2.1' ${url}/docs`);
    assert.match(await sh(`grep ${id} /var/log/hpc-portal.log`), /client=127\.0\.0\.5 /);
    assert.equal(await sh(`${curl} --write-out '%{http_code}' ${url}/metrics`), "404");
    assert.doesNotMatch(await sh(`grep -q ${id} /var/log/nginx/hpc-portal.log; cat /var/log/nginx/*.log /var/log/hpc-portal.log`), /code=/);
  });

  await t.test("systemd accepts the units, and rates both services as well confined", async () => {
    assert.equal(await sh("cd /usr/lib/systemd/system; systemd-analyze verify hpc-portal*.service hpc-portal*.timer 2>&1 | grep hpc-portal || true"), "");
    await sh("systemd-analyze security --offline=true --threshold=20 /usr/lib/systemd/system/hpc-portal{,-signer}.service");
  });

  await t.test("the completions and the tarball work, and removal keeps the data", async () => {
    const completion = ". /usr/share/bash-completion/completions/hpc-portal; COMP_WORDS=(hpc-portal doc) COMP_CWORD=1; $(complete -p hpc-portal | grep -o '_hpc\\S*') hpc-portal doc hpc-portal";
    assert.equal(await sh(`set +eu; ${completion}; echo $COMPREPLY`), "doctor\n");
    await sh(`dpkg --purge hpc-portal; tar -C /usr/local --strip-components=1 -xf ${tarball}; /usr/local/share/hpc-portal/make-accounts; hpc-portal-probe --version`);
    assert.match(await sh(`${functions} portal backup /var/lib/hpc-portal/backup`), /^Wrote \d+ records/);
  });
});
