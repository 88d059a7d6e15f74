// Nova's servers. A server is ACTIVE, or in ERROR, by the time its creation is answered.
import { flavors, hypervisorsPerZone, images, volumeTypes, zones } from "./catalogue.mjs";
import { checkQuota, dropPort, isExternal, ports } from "./networks.mjs";
import { refuse, strayKey } from "./refusal.mjs";

const accepted = `name imageRef flavorRef networks security_groups availability_zone metadata config_drive user_data
  key_name block_device_mapping_v2 tags adminPass`;

const sum = (list, amount) => list.reduce((total, item) => total + amount(item), 0);
export const portsOf = (tenancy, server) => tenancy.ports.filter(({ device_id }) => device_id === server.id);
export const flavorOf = (id) =>
  flavors.find((flavor) => flavor.id === id) ?? refuse(400, `Flavor ${id} could not be found.`);
export const imageOf = (id) =>
  images.find((image) => image.id === id) ?? refuse(400, `Image ${id} could not be found.`);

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

/** Returns the volumes to make. */
function checkDisks({ imageRef, block_device_mapping_v2: devices = [] }, flavor, version) {
  const root = devices.find(({ boot_index }) => Number(boot_index) === 0);
  if (!root && !imageRef)
    refuse(
      400,
      devices.length > 0
        ? "Block Device Mapping is Invalid: Boot sequence for the instance and image/block device mapping combination is not valid."
        : "Missing imageRef attribute",
    );
  if (root?.destination_type === "volume") {
    if (root.source_type !== "image")
      refuse(400, `Block Device Mapping is Invalid: failed to get ${root.source_type} ${root.uuid}.`);
    if (!root.volume_size)
      refuse(
        400,
        "Block Device Mapping is Invalid: Images with destination_type 'volume' need to have a non-zero size specified",
      );
    if (root.volume_size < imageOf(root.uuid).min_disk)
      refuse(400, "Volume is smaller than the minimum size specified in image metadata.");
  } else {
    const image = imageOf(imageRef);
    if (flavor.disk === 0) refuse(403, "Only volume-backed servers are allowed for flavors with zero disk.");
    if (flavor.disk < image.min_disk)
      refuse(400, "Flavor's disk is smaller than the minimum size specified in image metadata.");
  }
  for (const { volume_type: type } of devices.filter((device) => device.volume_type)) {
    if (version < 67) refuse(400, "Additional properties are not allowed ('volume_type' was unexpected)");
    if (!volumeTypes.includes(type)) refuse(400, `Volume type ${type} could not be found.`);
  }
  return devices.filter(({ destination_type }) => destination_type === "volume");
}

function checkNetworks(tenancy, given, version) {
  if (!given && version >= 37)
    refuse(400, "Invalid input for field/attribute server. 'networks' is a required property");
  if (!given && tenancy.networks.length > 1)
    refuse(409, "Multiple possible networks found, use a Network ID to be more specific.");
  const networks = given ?? tenancy.networks.map(({ id }) => ({ uuid: id }));
  if (networks.length > 1) refuse(400, "The stand-in gives a server one interface.");
  for (const { uuid, port: id } of networks) {
    if (id) {
      const port = tenancy.find("ports", id) ?? refuse(400, `Port id ${id} could not be found.`);
      if (port.device_id) refuse(409, `Port ${id} is still in use.`);
      if (port.fixed_ips.length === 0) refuse(400, `Port ${id} requires a FixedIP in order to be used.`);
      continue;
    }
    if (isExternal(tenancy, uuid)) refuse(403, `It is not allowed to create an interface on external network ${uuid}`);
    if (!tenancy.find("networks", uuid)) refuse(400, `Network ${uuid} could not be found.`);
    if (!tenancy.subnets.some(({ network_id }) => network_id === uuid))
      refuse(400, `Network ${uuid} requires a subnet in order to boot instances on.`);
    if (tenancy.exceeds("port", tenancy.ports.length + 1)) refuse(403, "Maximum number of ports exceeded");
  }
  return networks;
}

function groupIdOf(tenancy, name) {
  const found = tenancy.security_groups.filter((group) => group.name === name || group.id === name);
  if (found.length > 1)
    refuse(409, `Multiple security groups found matching '${name}'. Use an ID to be more specific.`);
  return found[0]?.id ?? refuse(400, `Security group ${name} not found.`);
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

function checkText(body, version) {
  const stray = strayKey(body, accepted) ?? (body.tags && version < 52 && "tags");
  if (stray)
    refuse(
      400,
      `Invalid input for field/attribute server. Additional properties are not allowed ('${stray}' was unexpected)`,
    );
  if (!/^\S(.{0,253}\S)?$/.test(body.name ?? "")) refuse(400, "An invalid 'name' value was provided.");
  if (body.user_data?.length > 65535) refuse(400, "Invalid input for field/attribute user_data. The value is too long");
  if (body.tags?.some((tag) => !/^[^,/]{1,60}$/.test(tag))) refuse(400, "Invalid input for field/attribute tags.");
  for (const [key, value] of Object.entries(body.metadata ?? {})) {
    if (!/^[\w\-:. ]{1,255}$/.test(key) || value.length > 255)
      refuse(400, `Invalid input for field/attribute metadata. '${key}' is not valid`);
  }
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
