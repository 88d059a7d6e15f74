import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { resolveOwn } from "../../lib/clouds/openstack/credentials/resolve";

const YAML = `clouds:
  prod:
    auth: { auth_url: "https://keystone.invalid", username: ada, password: s3cret, project_name: web, domain_name: corp }
`;

// Where the openstack command looks, by openstacksdk's "Site Specific File Locations".
for (const [platform, place] of [
  ["darwin", "Library/Application Support/openstack"],
  ["win32", "Local/OpenStack/openstack"],
  ["win32", "Data/OpenStack/openstack"],
]) {
  test(`on ${platform}, clouds.yaml is found in ${place}`, async (t) => {
    const home = (process.env.HOME = process.env.USERPROFILE = mkdtempSync(join(tmpdir(), "places-")));
    const real = Object.getOwnPropertyDescriptor(process, "platform")!;
    t.after(() => (Object.defineProperty(process, "platform", real), rmSync(home, { recursive: true })));
    mkdirSync(join(home, place), { recursive: true });
    writeFileSync(join(home, place, "clouds.yaml"), YAML);
    Object.defineProperty(process, "platform", { value: platform });
    const env = platform === "win32" ? { LOCALAPPDATA: join(home, "Local"), ProgramData: join(home, "Data") } : {};
    assert.equal((await resolveOwn({ cloud: "prod" }, env)).credential?.login.username, "ada");
  });
}
