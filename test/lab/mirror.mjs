// Stands in for k3s's GitHub releases and for its channel server.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { gateway } from "./network.mjs";

const origin = `http://${gateway}`;
export const mirror = `${origin}/k3s`;
export const mirrors = { corrupt: `${origin}/corrupt/k3s`, slow: `${origin}/slow/k3s` };
export const versions = ["v1.33.6+k3s1", "v1.34.2+k3s1", "v1.34.3+k3s1"];

const channels = new Map([
  ["stable", versions[2]],
  ["latest", versions[2]],
  ["v1.34", versions[2]],
  ["v1.33", versions[0]],
]);
const binaries = { amd64: "k3s", arm64: "k3s-arm64", arm: "k3s-armhf" };

// The padding gives a slow download something to be in the middle of.
const launcher = (version, architecture) => `#!/bin/sh
# A stand-in for k3s on ${architecture}. It runs only on a lab host.
version='${version}'
. /opt/lab/k3s/launch.sh
${"#".repeat(63).concat("\n").repeat(1024)}`;

function filesOf(version) {
  const files = new Map();
  for (const [architecture, binary] of Object.entries(binaries)) {
    const images = `k3s-airgap-images-${architecture}.tar.zst`;
    files.set(images, `Stands in for the ${architecture} images of ${version}.\n`);
    files.set(binary, launcher(version, architecture));
    const line = (name) => `${createHash("sha256").update(files.get(name)).digest("hex")}  ${name}\n`;
    files.set(`sha256sum-${architecture}.txt`, line(images) + line(binary));
  }
  return files;
}

const releases = new Map(versions.map((version) => [version, filesOf(version)]));

function answer(url) {
  const path = new URL(url, origin).pathname.replace(/%2B/gi, "+");
  const [, base, fault, folder, name] = path.match(/^((?:\/(corrupt|slow))?\/k3s)\/([^/]+)(?:\/([^/]+))?$/) ?? [];
  if (folder === "channels" && channels.has(name)) {
    return { status: 302, headers: { location: `${origin}${base}/${channels.get(name)}` }, body: "" };
  }
  // Upstream redirects to the release's page, which a client that follows redirects then fetches.
  if (releases.has(folder) && !name) return { status: 200, body: `Release ${folder}\n` };
  const body = releases.get(folder)?.get(name);
  if (!body) return { status: 404, body: "Not Found" };
  if (!Object.values(binaries).includes(name)) return { status: 200, body };
  return { status: 200, body: fault === "corrupt" ? `${body}# damaged\n` : body, slow: fault === "slow" };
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
