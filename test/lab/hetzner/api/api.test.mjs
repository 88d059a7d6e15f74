import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startHetznerApi } from "../index.mjs";

const hetzner = await startHetznerApi();
after(hetzner.close);

async function send(token, line, body) {
  const [method, path] = line.split(" ");
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(hetzner.endpoint + path, { method, headers, body: body && JSON.stringify(body) });
  const content = await response.json().catch(() => ({}));
  return { ...content, status: response.status, code: content.error?.code, headers: response.headers };
}

const server = (name, fields) => ({ name, server_type: "cx23", image: "debian-12", ...fields });

test("a token writes, only reads, or is unknown, and sees one project", async () => {
  const [project, other] = [await hetzner.newProject(), await hetzner.newProject()];
  assert.equal((await send(project.token, "POST /ssh_keys", {})).code, "invalid_input");
  assert.equal((await send(project.readOnlyToken, "POST /ssh_keys", {})).code, "token_readonly");
  const { id } = (await send(project.token, "POST /servers", server("a"))).server;
  assert.equal((await send(other.token, `GET /servers/${id}`)).code, "not_found");
  await project.revoke(project.token);
  assert.equal((await send(project.token, "GET /servers")).code, "unauthorized");
  assert.deepEqual(
    (await project.requests()).map(({ status }) => status),
    [422, 403, 201, 401],
  );
});

test("lists come in pages and can be filtered", async () => {
  const { token } = await hetzner.newProject();
  assert.equal((await send(token, "GET /server_types")).meta.pagination.next_page, 2);
  assert.equal((await send(token, "GET /server_types?per_page=99")).meta.pagination.per_page, 50);
  assert.equal((await send(token, "GET /images?name=debian-12&architecture=arm")).images.length, 1);
  for (const role of ["a", "b", "c"]) await send(token, "POST /servers", server(role, { labels: { role } }));
  const { servers } = await send(
    token,
    `GET /servers?label_selector=${encodeURIComponent("role in (a,b),role!=b,!x")}`,
  );
  assert.deepEqual(
    servers.map(({ name }) => name),
    ["a"],
  );
});

test("the rate limit runs out, and a planted fault passes", async () => {
  const project = await hetzner.newProject();
  await hetzner.fail({ status: 502, body: "<html>", contentType: "text/html", path: "/locations" });
  assert.equal((await send(project.token, "GET /locations")).status, 502);
  await project.limit(1);
  assert.equal((await send(project.token, "GET /locations")).headers.get("ratelimit-remaining"), "0");
  assert.equal((await send(project.token, "GET /locations")).code, "rate_limit_exceeded");
});

test("a server that Hetzner would refuse is refused", async () => {
  const { token } = await hetzner.newProject();
  const subnets = [{ type: "cloud", network_zone: "us-east" }];
  const { network } = await send(token, "POST /networks", { name: "n", ip_range: "10.0.0.0/16", subnets });
  const placement_group = (await send(token, "POST /placement_groups", { name: "g", type: "spread" })).placement_group
    .id;
  for (let index = 0; index < 10; index++) await send(token, "POST /servers", server(`s${index}`, { placement_group }));
  const cases = [
    [{ name: "s0" }, "uniqueness_error"],
    [{ name: "under_score" }, "invalid_input"],
    [{ user_data: "x".repeat(32_769) }, "invalid_input"],
    [{ server_type: "cx22" }, "invalid_input"],
    [{ server_type: "cax11", image: "opensuse-15" }, "invalid_input"],
    [{ server_type: "cax41", location: "hel1" }, "resource_unavailable"],
    [{ public_net: { enable_ipv4: false, enable_ipv6: false } }, "invalid_input"],
    [{ networks: [network.id] }, "no_subnet_available"],
    [{ placement_group }, "service_error"],
  ];
  for (const [fields, code] of cases)
    assert.equal((await send(token, "POST /servers", server("new", fields))).code, code);
});
