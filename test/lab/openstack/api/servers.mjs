// Nova's servers. A server is ACTIVE, or in ERROR, by the time its creation is answered.
import { hypervisorsPerZone, volumeTypes, zones } from "./catalogue.mjs";
import { checkQuota, dropPort, ports } from "./networks.mjs";
import { refuse } from "./refusal.mjs";
import { checkDisks, checkNetworks, checkText, flavorOf, groupIdOf, imageOf } from "./server-checks.mjs";

const sum = (list, amount) => list.reduce((total, item) => total + amount(item), 0);
export const portsOf = (tenancy, server) => tenancy.ports.filter(({ device_id }) => device_id === server.id);

export const usageOf = (tenancy) => ({
  instances: tenancy.servers.length,
  cores: sum(tenancy.servers, ({ hidden }) => hidden.flavor.vcpus),
  ram: sum(tenancy.servers, ({ hidden }) => hidden.flavor.ram),
  server_groups: tenancy.server_groups.length,
  volumes: tenancy.volumes.length,
  gigabytes: sum(tenancy.volumes, ({ size }) => size),
});

export function checkComputeQuota(tenancy, wanted) {
  const used = usageOf(tenancy);
  const over = Object.keys(wanted).filter((key) => tenancy.exceeds(key, used[key] + wanted[key]));
  if (over.length === 0) return;
  const list = (values) => over.map((key) => values[key]).join(", ");
  refuse(
    403,
    `Quota exceeded for ${over.join(", ")}: Requested ${list(wanted)}, but already used ${list(used)} of ${list(tenancy.project.quota)} ${over.join(", ")}`,
  );
}

export function viewServer(tenancy, server, version = 1) {
  const addresses = {};
  for (const { id, network_id, fixed_ips, mac_address } of portsOf(tenancy, server)) {
    const entry = (type, addr) => ({
      version: 4,
      addr,
      "OS-EXT-IPS:type": type,
      "OS-EXT-IPS-MAC:mac_addr": mac_address,
    });
    (addresses[tenancy.find("networks", network_id).name] ??= []).push(
      ...fixed_ips.map(({ ip_address }) => entry("fixed", ip_address)),
      ...tenancy.floatingips
        .filter(({ port_id }) => port_id === id)
        .map((floating) => entry("floating", floating.floating_ip_address)),
    );
  }
  const groups = new Set(portsOf(tenancy, server).flatMap((port) => port.security_groups));
  const { id, name, vcpus, ram, disk } = server.hidden.flavor;
  return {
    ...server,
    addresses,
    flavor: version >= 47 ? { original_name: name, vcpus, ram, disk } : { id },
    security_groups: [...groups].map((group) => ({ name: tenancy.find("security_groups", group).name })),
    "os-extended-volumes:volumes_attached": tenancy.volumes
      .filter(({ hidden }) => hidden.server === server)
      .map(({ id }) => ({ id })),
  };
}

/** The zone with room for the server, or undefined. */
function schedule(tenancy, wanted, group) {
  const peers = tenancy.servers
    .filter(({ hidden }) => group && hidden.group === group)
    .map((server) => server["OS-EXT-AZ:availability_zone"]);
  return (wanted ? [wanted] : zones).find((zone) => {
    const there = peers.filter((other) => other === zone).length;
    return group?.policy === "affinity"
      ? there === peers.length
      : group?.policy !== "anti-affinity" || there < hypervisorsPerZone;
  });
}

export function createServer({
  tenancy,
  userId,
  version,
  body: { server: body = {}, "os:scheduler_hints": hints = {} },
}) {
  checkText(body, version);
  const flavor = flavorOf(body.flavorRef);
  const volumes = checkDisks(body, flavor, version);
  if (body.availability_zone && !zones.includes(body.availability_zone))
    refuse(400, "The requested availability zone is not available");
  const key = tenancy.keypairs.find(({ name, user_id }) => name === body.key_name && user_id === userId);
  if (body.key_name && !key) refuse(400, "Invalid key_name provided.");
  const security_groups = body.security_groups?.map(({ name }) => groupIdOf(tenancy, name));
  const networks = checkNetworks(tenancy, body.networks, version);
  const group =
    hints.group &&
    (tenancy.find("server_groups", hints.group) ?? refuse(400, `Instance group ${hints.group} could not be found.`));
  checkComputeQuota(tenancy, { cores: flavor.vcpus, instances: 1, ram: flavor.ram });
  if (
    group &&
    tenancy.exceeds("server_group_members", tenancy.servers.filter(({ hidden }) => hidden.group === group).length + 1)
  ) {
    refuse(403, "Quota exceeded, too many servers in group");
  }

  // What fails from here on fails after Nova has accepted the server.
  const zone = schedule(tenancy, body.availability_zone, group);
  const used = usageOf(tenancy);
  const isFull =
    volumes.length > 0 &&
    (tenancy.exceeds("volumes", used.volumes + volumes.length) ||
      tenancy.exceeds("gigabytes", used.gigabytes + sum(volumes, ({ volume_size }) => volume_size)));
  const fault = !zone
    ? "No valid host was found. There are not enough hosts available."
    : isFull && "Build of instance aborted: VolumeLimitExceeded";
  // Security groups apply only to the ports that Nova makes.
  const attached = (fault ? [] : networks).map(({ uuid: network_id, port, fixed_ip }) => {
    if (port) return tenancy.find("ports", port);
    checkQuota(tenancy, "port");
    const fixed_ips = fixed_ip && [{ ip_address: fixed_ip }];
    return ports.create(tenancy, {
      network_id,
      fixed_ips,
      ...(security_groups && { security_groups }),
      hidden: { isNovas: true },
    });
  });
  const server = tenancy.add("servers", {
    ...{
      name: body.name,
      user_id: userId,
      metadata: body.metadata ?? {},
      tags: body.tags ?? [],
      key_name: body.key_name ?? null,
    },
    ...{ image: body.imageRef ? { id: body.imageRef } : "", config_drive: body.config_drive ? "True" : "" },
    ...{
      status: fault ? "ERROR" : "ACTIVE",
      ...(fault && { fault: { code: 500, message: fault } }),
      "OS-EXT-AZ:availability_zone": zone ?? "",
    },
    hidden: { flavor, group, key, userData: Buffer.from(body.user_data ?? "", "base64"), builds: 1 },
  });
  for (const port of attached) Object.assign(port, { device_id: server.id, device_owner: `compute:${zone}` });
  for (const { volume_size: size, volume_type = volumeTypes[0], delete_on_termination } of fault ? [] : volumes) {
    tenancy.add("volumes", { size, volume_type, status: "in-use", hidden: { server, delete_on_termination } });
  }
  return server;
}

export function deleteServer(tenancy, server) {
  for (const port of portsOf(tenancy, server)) {
    if (port.hidden.isNovas) dropPort(tenancy, port);
    else Object.assign(port, { device_id: "", device_owner: "" });
  }
  tenancy.drop("volumes", ({ hidden }) => hidden.server === server && hidden.delete_on_termination);
  for (const volume of tenancy.volumes) if (volume.hidden.server === server) volume.status = "available";
  tenancy.drop("servers", (other) => other === server);
}

export function actOn(tenancy, server, body) {
  const { hidden } = server;
  if ("os-stop" in body) server.status = "SHUTOFF";
  else if ("os-start" in body) server.status = "ACTIVE";
  else if (body.rebuild) {
    server.image = { id: imageOf(body.rebuild.imageRef).id };
    hidden.builds++;
  } else if (body.resize) {
    const flavor = flavorOf(body.resize.flavorRef);
    if (flavor.disk < hidden.flavor.disk && server.image) refuse(400, "Unable to resize disk down.");
    checkComputeQuota(tenancy, { cores: flavor.vcpus - hidden.flavor.vcpus, ram: flavor.ram - hidden.flavor.ram });
    hidden.flavor = flavor;
  } else refuse(400, `There is no such action: ${Object.keys(body)[0]}`);
}
