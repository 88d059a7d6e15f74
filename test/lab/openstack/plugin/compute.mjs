import { createHash } from "node:crypto";
import { createRequire } from "node:module";
import { name, off, output, unknown } from "../../cloud/plugin/fields.mjs";
import { bodyOf, computed, orGone, resource, settled } from "./resource.mjs";

const replaces = { replaces: true };
const at = (version) => (version ? { "x-openstack-nova-api-version": version } : {});
const major = parseInt(
  process.env.LAB_OPENSTACK_PLUGIN_MAJOR ??
    createRequire(import.meta.url)("@pulumi/openstack/package.json").version.replace("v", ""),
);

export const Keypair = resource("compute", "compute_keypair", {
  fields: {
    name: { ...name, ...replaces },
    publicKey: settled,
    fingerprint: output,
    userId: output,
    privateKey: output,
  },
  create: async (send, { name, publicKey }) =>
    (await send("POST", "os-keypairs", { keypair: { name, public_key: publicKey } })).keypair.name,
  async read(send, id) {
    const { keypair: key } = (await send("GET", `os-keypairs/${encodeURIComponent(id)}`).catch(orGone)) ?? {};
    return (
      key && {
        name: key.name,
        publicKey: key.public_key,
        fingerprint: key.fingerprint,
        userId: key.user_id,
        privateKey: "",
      }
    );
  },
  delete: (send, id) => send("DELETE", `os-keypairs/${encodeURIComponent(id)}`),
});

function policyShape(value) {
  if (value === unknown) return undefined;
  if (major >= 5) return typeof value === "string" ? undefined : "Attribute must be a single value, not a list";
  return Array.isArray(value) && value.length <= 1 ? undefined : "Attribute must be a list of at most 1 item";
}

export const ServerGroup = resource("compute", "compute_servergroup", {
  fields: { name: { ...name, ...replaces }, policies: { ...replaces, refusal: policyShape }, members: output },
  async create(send, { name, policies = [] }) {
    const server_group = { name, policies: [policies].flat() };
    return (await send("POST", "os-server-groups", { server_group }, at(/^soft/.test(policies) && "2.15"))).server_group
      .id;
  },
  async read(send, id) {
    const { server_group: group } = (await send("GET", `os-server-groups/${id}`).catch(orGone)) ?? {};
    return (
      group && { name: group.name, members: group.members, policies: major >= 5 ? group.policies[0] : group.policies }
    );
  },
  delete: (send, id) => send("DELETE", `os-server-groups/${id}`),
});

const blockDevice = {
  ...{ sourceType: { required: true }, uuid: {}, volumeSize: {}, destinationType: {}, bootIndex: {} },
  ...{ deleteOnTermination: off, volumeType: {} },
};

function theOne(kind, name, found) {
  if (found.length === 1) return found[0].id;
  throw new Error(
    found.length === 0 ? `Unable to find ${kind} with name ${name}` : `Found ${found.length} ${kind}s matching ${name}`,
  );
}

const byName = async (send, type, kind, name) =>
  theOne(kind, name, (await (await send.to(type))("GET", `${kind}s?name=${encodeURIComponent(name)}`))[`${kind}s`]);

/** A stray OS_IMAGE_ID or OS_FLAVOR_ID wins over a name among the arguments. */
async function imageOf(send, { imageId, imageName, blockDevices = [] }) {
  if (blockDevices.length > 0 && !blockDevices.some(({ destinationType }) => destinationType === "local")) return "";
  const [id, name] = [imageId || process.env.OS_IMAGE_ID, imageName || process.env.OS_IMAGE_NAME];
  if (!id && !name) throw new Error("Neither a boot device, image ID, or image name were able to be determined");
  return id || byName(send, "image", "image", name);
}

async function flavorOf(send, { flavorId, flavorName }) {
  const [id, name] = [flavorId || process.env.OS_FLAVOR_ID, flavorName || process.env.OS_FLAVOR_NAME];
  if (!id && !name) throw new Error("Neither a flavor_id or flavor_name could be determined");
  return (
    id ||
    theOne(
      "flavor",
      name,
      (await send("GET", "flavors/detail")).flavors.filter((flavor) => flavor.name === name),
    )
  );
}

export const Instance = resource("compute", "compute_instance", {
  fields: {
    ...{ name, imageId: computed, imageName: computed, flavorId: computed, flavorName: computed, keyPair: replaces },
    ...{ availabilityZone: settled, configDrive: replaces, securityGroups: computed, metadata: {}, tags: {} },
    ...{ stopBeforeDestroy: off, forceDelete: off, powerState: { default: "active" } },
    ...{ accessIpV4: output, accessIpV6: output, allMetadata: output, allTags: output },
    userData: { ...replaces, stored: (text) => createHash("sha1").update(text).digest("hex") },
    networks: {
      ...settled,
      of: { uuid: computed, name: computed, port: computed, fixedIpV4: computed, mac: output, accessNetwork: off },
    },
    blockDevices: { ...replaces, of: blockDevice },
    schedulerHints: { ...replaces, of: { group: {} } },
  },

  async create(send, inputs, exists) {
    const { name, userData, blockDevices, tags } = inputs;
    const networkOf = async ({ uuid, name, port, fixedIpV4 }) =>
      port ? { port } : { uuid: uuid ?? (await byName(send, "network", "network", name)), fixed_ip: fixedIpV4 };
    const server = {
      ...{
        name,
        imageRef: await imageOf(send, inputs),
        flavorRef: await flavorOf(send, inputs),
        key_name: inputs.keyPair || undefined,
      },
      ...{
        availability_zone: inputs.availabilityZone || undefined,
        config_drive: inputs.configDrive,
        metadata: inputs.metadata,
      },
      user_data: userData && Buffer.from(userData).toString("base64"),
      tags: tags?.length > 0 ? tags : undefined,
      networks: inputs.networks && (await Promise.all(inputs.networks.map(networkOf))),
      security_groups: inputs.securityGroups?.length > 0 ? inputs.securityGroups.map((name) => ({ name })) : undefined,
      block_device_mapping_v2:
        blockDevices?.length > 0
          ? blockDevices.map((device) => ({ boot_index: 0, ...bodyOf(blockDevice, device) }))
          : undefined,
    };
    const version = blockDevices?.some(({ volumeType }) => volumeType) ? "2.67" : server.tags && "2.52";
    const { id } = (
      await send("POST", "servers", { server, "os:scheduler_hints": inputs.schedulerHints?.[0] }, at(version))
    ).server;
    exists(id);
    const { status, fault } = (await send("GET", `servers/${id}`)).server;
    if (status !== "ACTIVE")
      throw new Error(
        `Error waiting for instance (${id}) to become ready: unexpected state '${status}', wanted target 'ACTIVE'. last error: ${fault.message}`,
      );
    if (inputs.powerState === "shutoff") await send("POST", `servers/${id}/action`, { "os-stop": null });
    return id;
  },

  async read(send, id, known) {
    const { server } = (await send("GET", `servers/${id}`).catch(orGone)) ?? {};
    if (!server) return undefined;
    const { ports } = await (await send.to("network"))("GET", `ports?device_id=${id}`);
    const networks = ports.map((port, index) => ({
      ...{
        accessNetwork: false,
        ...known.networks?.[index],
        uuid: port.network_id,
        name: Object.keys(server.addresses)[index],
      },
      ...{ fixedIpV4: port.fixed_ips[0].ip_address, mac: port.mac_address },
    }));
    const image = server.image && (await (await send.to("image"))("GET", `images/${server.image.id}`));
    return {
      ...{ name: server.name, networks, accessIpV4: networks[0]?.fixedIpV4 ?? "", accessIpV6: "" },
      ...{ flavorId: server.flavor.id, flavorName: (await send("GET", `flavors/${server.flavor.id}`)).flavor.name },
      ...(image
        ? { imageId: image.id, imageName: image.name }
        : { imageId: "Attempt to boot from volume - no image supplied" }),
      ...{ availabilityZone: server["OS-EXT-AZ:availability_zone"], powerState: server.status.toLowerCase() },
      ...{
        allMetadata: server.metadata,
        allTags: server.tags,
        securityGroups: server.security_groups.map(({ name }) => name),
      },
    };
  },

  // Another image rebuilds the server, which erases its disk, although the preview shows an update.
  async update(send, id, inputs, changed) {
    const act = (action) => send("POST", `servers/${id}/action`, action);
    if (changed("securityGroups")) throw new Error("the stand-in changes security groups only on a Port");
    if (changed("name")) await send("PUT", `servers/${id}`, { server: { name: inputs.name } });
    if (changed("metadata")) await send("PUT", `servers/${id}/metadata`, { metadata: inputs.metadata ?? {} });
    if (changed("tags")) await send("PUT", `servers/${id}/tags`, { tags: inputs.tags ?? [] }, at("2.26"));
    if (changed("powerState")) await act({ [inputs.powerState === "active" ? "os-start" : "os-stop"]: null });
    if (changed("flavorId") || changed("flavorName"))
      await act({ resize: { flavorRef: await flavorOf(send, inputs) } });
    if (changed("imageId") || changed("imageName")) await act({ rebuild: { imageRef: await imageOf(send, inputs) } });
  },

  delete: (send, id) => send("DELETE", `servers/${id}`),
});
