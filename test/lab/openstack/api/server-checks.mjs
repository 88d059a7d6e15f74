// What Nova checks before it accepts a server.
import { flavors, images, volumeTypes } from "./catalogue.mjs";
import { isExternal } from "./networks.mjs";
import { refuse, strayKey } from "./refusal.mjs";

const accepted = `name imageRef flavorRef networks security_groups availability_zone metadata config_drive user_data
  key_name block_device_mapping_v2 tags adminPass`;

export const flavorOf = (id) =>
  flavors.find((flavor) => flavor.id === id) ?? refuse(400, `Flavor ${id} could not be found.`);
export const imageOf = (id) =>
  images.find((image) => image.id === id) ?? refuse(400, `Image ${id} could not be found.`);

/** Returns the volumes to make. */
export function checkDisks({ imageRef, block_device_mapping_v2: devices = [] }, flavor, version) {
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

export function checkNetworks(tenancy, given, version) {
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

export function groupIdOf(tenancy, name) {
  const found = tenancy.security_groups.filter((group) => group.name === name || group.id === name);
  if (found.length > 1)
    refuse(409, `Multiple security groups found matching '${name}'. Use an ID to be more specific.`);
  return found[0]?.id ?? refuse(400, `Security group ${name} not found.`);
}

export function checkText(body, version) {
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
