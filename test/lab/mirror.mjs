// Stands in for the GitHub releases and the channel servers of both distributions.
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { gateway } from "./network.mjs";
import { k3s } from "./releases/k3s.mjs";
import { rke2 as rke2Releases } from "./releases/rke2.mjs";

const origin = `http://${gateway}`;
const distributions = { k3s, rke2: rke2Releases };
const describe = (name) => ({
  mirror: `${origin}/${name}`,
  mirrors: { corrupt: `${origin}/corrupt/${name}`, slow: `${origin}/slow/${name}` },
  versions: distributions[name].versions,
});
export const { mirror, mirrors, versions } = describe("k3s");
export const rke2 = describe("rke2");

/** Each channel's place among the versions. */
const channels = new Map(Object.entries({ stable: 2, latest: 2, "v1.34": 2, "v1.33": 0 }));
const releases = new Map();
const notFound = { status: 404, body: "Not Found" };

function answer(url) {
  const path = new URL(url, origin).pathname.replace(/%2B/gi, "+");
  // Of the repositories of SELinux policies there is only the index.
  if (/^\/(k3s|rke2)\/rpm\/\1\/stable\/common\/centos\/9\/noarch\/repodata\/repomd\.xml$/.test(path))
    return { status: 200, body: "<repomd/>\n" };
  const [, base, fault, program, folder, name] =
    path.match(/^((?:\/(corrupt|slow|own-\w+))?\/(k3s|rke2))\/([^/]+)(?:\/([^/]+))?$/) ?? [];
  if (!program) return notFound;
  const { versions, filesOf, isProgram } = distributions[program];
  if (folder === "channels" && channels.has(name)) {
    return { status: 302, headers: { location: `${origin}${base}/${versions[channels.get(name)]}` }, body: "" };
  }
  if (!versions.includes(folder)) return notFound;
  // Upstream redirects to the release's page, which a client that follows redirects then fetches.
  if (!name) return { status: 200, body: `Release ${folder}\n` };
  if (!releases.has(folder)) releases.set(folder, new Map(filesOf(folder)));
  const body = releases.get(folder).get(name);
  if (!body) return notFound;
  if (!isProgram(name)) return { status: 200, body };
  const damage = Buffer.from(fault === "corrupt" ? "# damaged\n" : "");
  return { status: 200, body: Buffer.concat([Buffer.from(body), damage]), slow: fault === "slow" };
}

async function trickle(response, body) {
  const size = Math.ceil(body.length / 16);
  for (let start = 0; start < body.length && !response.destroyed; start += size) {
    await sleep(500);
    response.write(body.slice(start, start + size));
  }
  response.end();
}

/** Returns the list of requests, which grows as they arrive. */
export async function startMirror() {
  const requests = [];
  const server = createServer((request, response) => {
    const { status, headers, body, slow } = answer(request.url);
    requests.push({ from: request.socket.remoteAddress, method: request.method, path: request.url, status });
    response.writeHead(status, { ...headers, "content-length": body.length });
    if (slow && request.method === "GET") trickle(response, body);
    else response.end(body);
  });
  await once(server.listen(80, gateway), "listening");
  return requests;
}
