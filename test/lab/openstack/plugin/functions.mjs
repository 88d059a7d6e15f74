// The provider's data sources. `filters` maps an argument to the field of the API that it must equal.

const none = "Your query returned no results. Please change your search criteria and try again.";
const many = "Your query returned more than one result. Please try a more specific search criteria";

function lookUp(type, path, filters, describe, complaints = [none, many]) {
  return async (api, { region = api.region, mostRecent, ...args }) => {
    const stray = Object.keys(args).find((key) => !filters[key]);
    if (stray) throw new Error(`the stand-in does not filter ${path} by ${stray}`);
    const send = await api.session.service(type, region);
    const [records] = Object.values(await send("GET", path));
    const found = records.filter((record) =>
      Object.entries(args).every(([key, value]) => !value || record[filters[key]] === value),
    );
    if (found.length === 0 || (found.length > 1 && !mostRecent)) throw new Error(complaints[Math.min(found.length, 1)]);
    const [record] = found;
    const fields = Object.entries(filters).map(([key, field]) => [key, record[field]]);
    return { ...Object.fromEntries(fields), id: record.id, region, ...describe(record) };
  };
}

const owned = { name: "name", description: "description", tenantId: "tenant_id" };
const tagged = ({ tags }) => ({ allTags: tags });

export const getNetwork = lookUp(
  "network",
  "networks",
  { ...owned, networkId: "id", external: "router:external", status: "status", mtu: "mtu" },
  (network) => ({
    ...tagged(network),
    subnets: network.subnets,
    shared: String(network.shared),
    adminStateUp: String(network.admin_state_up),
  }),
);

export const getSubnet = lookUp(
  "network",
  "subnets",
  { ...owned, subnetId: "id", networkId: "network_id", cidr: "cidr", ipVersion: "ip_version", gatewayIp: "gateway_ip" },
  (subnet) => ({
    ...tagged(subnet),
    enableDhcp: subnet.enable_dhcp,
    dnsNameservers: subnet.dns_nameservers,
    allocationPools: subnet.allocation_pools,
  }),
  [none.replace("results", "openstack_networking_subnet_v2"), many.replace("result", "openstack_networking_subnet_v2")],
);

export const getRouter = lookUp(
  "network",
  "routers",
  { ...owned, routerId: "id", status: "status" },
  ({ tags, external_gateway_info: info }) => ({
    allTags: tags,
    externalNetworkId: info?.network_id ?? "",
    enableSnat: Boolean(info?.enable_snat),
  }),
  ["No Router found", "More than one Router found"],
);

export const getSecGroup = lookUp("network", "security-groups", { ...owned, secgroupId: "id" }, tagged, [
  "No Security Group found with that name",
  "More than one Security Group found with that name",
]);

export const getImage = lookUp("image", "images", { name: "name", visibility: "visibility" }, (image) => ({
  minDiskGb: image.min_disk,
  minRamMb: image.min_ram,
  sizeBytes: image.size,
  diskFormat: image.disk_format,
  createdAt: image.created_at,
}));

export const getFlavor = lookUp(
  "compute",
  "flavors/detail",
  { name: "name", flavorId: "id", vcpus: "vcpus", ram: "ram", disk: "disk" },
  () => ({
    isPublic: true,
    extraSpecs: {},
  }),
);
