// Stands in for openstack-cloud-controller-manager. The stand-in kubelet starts it in place of that image.
import { lead } from "../../cloud/controller/election.mjs";
import { readFlags } from "../../cloud/controller/flags.mjs";
import { error, fatal, warning, within } from "../../cloud/controller/log.mjs";
import { container, controlNodes, startServing } from "../../cloud/controller/manager.mjs";
import { Session } from "../gophercloud/session.mjs";
import { certificatesOf, checkSearchOrder, readConfig, readFile } from "./config.mjs";
import { Instances } from "./instances.mjs";

// The image has no entry point, so without a `command` the first argument is the program.
const words = process.argv
  .slice(2)
  .filter((word, index) => index > 0 || !word.endsWith("/openstack-cloud-controller-manager"));
const flags = readFlags(words, ["user-agent"]);
const api = await startServing(flags);

const cannotStart = (cause) => fatal("main", `Cloud provider could not be initialized: ${cause}`);
if (flags["cloud-provider"] !== "openstack") cannotStart(`unknown cloud provider "${flags["cloud-provider"]}"`);

async function step(work, complaint) {
  try {
    return await work();
  } catch (failure) {
    warning("openstack", `${complaint}: ${failure.message}`);
    cannotStart(`could not init cloud provider "openstack": ${failure.message}`);
  }
}

let text;
try {
  text = flags["cloud-config"] ? readFile(container.files, flags["cloud-config"]) : undefined;
} catch (failure) {
  fatal("plugins", `Couldn't open cloud provider configuration ${flags["cloud-config"]}: ${failure.message}`);
}
const config = await step(() => readConfig(text), "failed to read config");
const { region, "ca-file": caFile, "tls-insecure": insecure, "os-endpoint-type": endpointType } = config.global;

const session = await step(async () => {
  const session = new Session({
    ...{ auth: config.auth, endpointType, reauthenticates: true },
    ...{ ca: caFile ? certificatesOf(container.files, caFile) : undefined, insecure: insecure === "true" },
    agent: `openstack-cloud-controller-manager/${container.tag} gophercloud/v2`,
  });
  await session.logIn();
  checkSearchOrder(config.metadata["search-order"]);
  return session;
}, "New openstack client created failed with config");

if (flags["leader-elect"]) await lead(api);

const client = (type, name) =>
  session
    .service(type, region)
    .catch(within(`failed to find ${name} ${endpointType ?? ""} endpoint for region ${region ?? ""}`));

if (config.loadbalancer.enabled ?? true) {
  for (const [type, name] of Object.entries({ network: "Network", "load-balancer": "LoadBalancer" })) {
    await client(type, `${type} v2`).catch((failure) =>
      fatal("openstack", `Failed to create an OpenStack ${name} client: ${failure.message}`),
    );
  }
  const version = config.loadbalancer["lb-version"];
  if (version && version !== "v2") {
    fatal("openstack", `Config error: currently only support LBaaS v2, unrecognised lb-version "${version}"`);
  }
} else {
  error("core", "Failed to start service controller: the cloud provider does not support external load balancers");
}

const clients = [];
for (const type of ["compute", "network"]) {
  await client(type, `${type} v2`).then(
    (found) => clients.push(found),
    (failure) => error("instances", `unable to access ${type} v2 API : ${failure.message}`),
  );
}
if (clients.length === 2) await controlNodes(api, new Instances(...clients, config));
else {
  // The process stays up, and every Node keeps its taint.
  warning("core", "failed to start cloud node controller: cloud provider does not support instances");
  setInterval(() => {}, 60_000);
}
