// Puts machines and a stack into the state that a recording describes, without running the library.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parse } from "yaml";
import { eventually, on } from "../hosts.mjs";
import { succeeded } from "../project.mjs";
import { particularsOf } from "./site.mjs";

const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g;

function restoring([path, { link, mode, text, gzip }]) {
  const bytes = gzip ? gunzipSync(Buffer.from(gzip, "base64")) : text !== undefined && Buffer.from(text);
  const make = link ? `ln -sf ${link}` : bytes ? `echo '${bytes.toString("base64")}' | base64 -d >` : "mkdir -p";
  return `mkdir -p "$(dirname ${path})"; ${make} ${path}${mode ? `; chmod ${mode} ${path}` : ""}`;
}

const restore = (host, { files }) =>
  on(host, "sh -es && systemctl daemon-reload", { input: Object.entries(files).map(restoring).join("\n") });

/** The recording as if it had been made just now, on these machines. */
function brought(text, particulars) {
  const age = Date.now() - Date.parse(JSON.parse(text).recorded);
  return JSON.parse(
    text
      .replace(TIME, (time) => new Date(Date.parse(time) + age).toISOString())
      .replace(/\{\{([\w -]+)\}\}/g, (_, name) => particulars[name] ?? assert.fail(`no ${name} is known`)),
  );
}

/** The recording has its secrets in plain text, and the engine encrypts them with this stack's key. */
async function importInto(project, state) {
  const { secretsprovider: url, encryptedkey } = parse(readFileSync(join(project.folder, "Pulumi.test.yaml"), "utf8"));
  const deployment = { ...state.deployment, secrets_providers: { type: "cloud", state: { url, encryptedkey } } };
  writeFileSync(join(project.folder, "state.json"), JSON.stringify({ ...state, deployment }));
  succeeded(await project.pulumi("stack", "import", "--file", "state.json"));
}

/** Gives the program that the state belongs to. */
export async function replay(file, distribution, [server, ...workers], project) {
  const text = readFileSync(file, "utf8");
  const { configDir, units, founding, kubectl } = distribution;
  const timeout = 200_000;

  // With no data, the server founds a cluster that has the recorded token and a CA of its own.
  const order = `${configDir}/config.yaml.d/99-replay.yaml`;
  await restore(server, JSON.parse(text).machines[0]);
  await on(server, `echo '${JSON.stringify(founding)}' >${order}; systemctl start ${units.server}; rm ${order}`, {
    timeout,
  });
  const { program, machines, state } = brought(text, await particularsOf(distribution, [server, ...workers]));

  for (const [index, worker] of workers.entries()) {
    await restore(worker, machines[index + 1]);
    await on(worker, `systemctl start ${units.agent}`, { timeout });
  }
  for (const [index, { name }] of [server, ...workers].entries()) {
    await eventually(`node ${name}`, async () => (await server.run(`${kubectl} get node ${name}`)).status === 0);
    const input = JSON.stringify({ metadata: machines[index].node });
    await on(server, `${kubectl} patch node ${name} --type=merge --patch "$(cat)"`, { input });
  }
  await on(server, `cat | ${kubectl} apply --server-side --field-manager=kubewright -f -`, {
    input: JSON.stringify({ apiVersion: "v1", kind: "List", items: program.controlPlane.manifests }),
  });

  await importInto(project, state);
  return program;
}
