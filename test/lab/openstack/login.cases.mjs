import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { capture } from "../command.mjs";
import { connectLab } from "../index.mjs";
import { readConfig } from "./controller/config.mjs";
import { Session } from "./gophercloud/session.mjs";
import { settingsOf } from "./plugin/configuration.mjs";

const openstack = await (await connectLab()).openstack();
const { authUrl, caCert: cacertFile } = openstack;

async function newProject(t, options) {
  const project = await openstack.newProject(options);
  t.after(project.remove);
  const session = (more, env = {}) => {
    const login = {
      userName: project.user,
      password: project.password,
      tenantId: project.id,
      domainName: project.domain,
    };
    return new Session(settingsOf({ authUrl, cacertFile, ...login, ...more }, env));
  };
  return [project, session];
}

test("Keystone locks a user after three failures, and judges application credentials", async (t) => {
  const [project, session] = await newProject(t);
  for (const password of ["a", "b", "c", project.password])
    await assert.rejects(session({ password }).logIn(), { status: 401 });
  await project.setPassword('é"\\#;');
  await session().logIn();
  for (const expiresAt of ["2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"]) {
    const { id, secret } = await project.addApplicationCredential({ expiresAt });
    await session({ password: "", applicationCredentialId: id, applicationCredentialSecret: secret })
      .logIn()
      .catch(() => {});
  }
  assert.deepEqual(
    (await project.logins()).map(({ status }) => status),
    [401, 401, 401, 401, 201, 401, 201],
  );
});

test("the services respect roles, quotas, regions and revoked tokens", async (t) => {
  const [project, session] = await newProject(t, { quota: { network: 1 } });
  const reader = await project.addUser({ role: "reader" });
  const [asMember, asReader] = await Promise.all(
    [session(), session({ userName: reader.user, password: reader.password })].map((one) =>
      one.service("network", "RegionOne"),
    ),
  );
  await assert.rejects(asReader("POST", "networks", { network: {} }), { status: 403 });
  await asMember("POST", "networks", { network: {} });
  await assert.rejects(asMember("POST", "networks", { network: {} }), /OverQuota/);
  assert.deepEqual((await asReader("GET", `quotas/${project.id}/details`)).quota.network, {
    limit: 1,
    used: 1,
    reserved: 0,
  });
  await assert.rejects(session().service("load-balancer", "RegionTwo"), /No suitable endpoint/);
  assert.equal((await (await session().service("compute"))("GET", "flavors")).flavors.length, 5);
  assert.equal((await project.requests()).filter(({ path }) => path.includes("/flavors")).length, 2);
  await reader.disableUser();
  await assert.rejects(asReader("GET", "networks"), /Unable to re-authenticate/);
  await assert.rejects(session({ cacertFile: "" }).logIn(), /unknown authority/);
});

test("stray variables win over the plugin's arguments where they do upstream", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "clouds-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const OS_CLIENT_CONFIG_FILE = join(folder, "clouds.yaml");
  writeFileSync(
    OS_CLIENT_CONFIG_FILE,
    JSON.stringify({ clouds: { other: { auth: { auth_url: authUrl, username: "other" } } } }),
  );
  const own = { authUrl, userName: "own", password: "", cloud: "" };
  assert.equal(settingsOf(own, { OS_USERNAME: "other" }).auth.username, "own");
  assert.equal(settingsOf(own, { OS_PASSWORD: "stray" }).auth.password, "stray");
  assert.equal(settingsOf(own, { OS_CLOUD: "other", OS_CLIENT_CONFIG_FILE }).auth.username, "other");
  // Making a session dials nothing.
  assert.throws(() => new Session(settingsOf({ authUrl: "https://keystone.invalid/v3" }, {})), /only loopback/);
});

test("the controller reads cloud.conf as gcfg does", () => {
  const password = (line) => readConfig(`[Global] ; all\r\nunknown\nPassword${line}`).auth.password;
  assert.equal(password(String.raw` = " é\"\\#;\n" # comment`), ' é"\\#;\n');
  assert.equal(password("=cut here ;rest"), "cut here");
  assert.equal(password('="a\rb"c\\\nd'), "abcd");
  assert.throws(() => password(String.raw`=a\b`), /3:10: unquoted '\\'/);
  assert.throws(() => password(String.raw`="\u00e9"`), /unknown escape sequence/);
  assert.throws(() => password('=a"b\n'), /string not terminated/);
  assert.throws(() => password("_x=1"), /illegal character U\+005F '_'/);
  assert.throws(() => readConfig("[LoadBalancer]\nenabled=never"), /failed to parse bool/);
});

test("the controller exits without its CA, with a wrong password, and without Octavia", async (t) => {
  const [{ id, userId, user, domain, password }] = await newProject(t);
  async function lastWords(more) {
    const conf = `[Global]\nauth-url=${authUrl}\nusername=${user}\npassword=${password}\ndomain-name=${domain}
      tenant-id=${id}\nca-file=/ca.pem\n${more}`;
    const LAB_CONTAINER = JSON.stringify({
      token: "unused",
      files: { "/cloud.conf": btoa(conf), "/ca.pem": btoa(cacertFile) },
    });
    const flags = "--cloud-provider=openstack --cloud-config=/cloud.conf --secure-port=0 --leader-elect=false".split(
      " ",
    );
    const { status, stderr } = await capture(
      process.execPath,
      [join(import.meta.dirname, "controller/main.mjs"), ...flags],
      { env: { LAB_CONTAINER } },
    );
    assert.equal(status, 255, stderr);
    return stderr;
  }
  const mistakes = {
    "ca-file=/etc/hosts": /open .etc.hosts: no such file/,
    "password=wrong": /^F.*could not init cloud provider "openstack": .* got 401/m,
    [`user-id=${userId}`]: /Exactly one of Username and UserID/,
    "region=RegionTwo": /^F.*Failed to create an OpenStack LoadBalancer client/m,
  };
  await Promise.all(Object.entries(mistakes).map(async ([line, words]) => assert.match(await lastWords(line), words)));
});
