// What the cloud offers to every project.

export const regions = ["RegionOne", "RegionTwo"];
export const zones = ["az1", "az2"];
export const hypervisorsPerZone = 4;
export const volumeTypes = ["__DEFAULT__", "ssd"];

const services = [
  { type: "compute", name: "nova", suffix: "/v2.1" },
  { type: "network", name: "neutron" },
  { type: "image", name: "glance" },
  { type: "volumev3", name: "cinderv3", suffix: "/v3/$(project_id)s" },
  { type: "load-balancer", name: "octavia", only: "RegionOne" },
  { type: "identity", name: "keystone" },
];

export const isOffered = (type, region) =>
  regions.includes(region) && services.some((service) => service.type === type && (service.only ?? region) === region);

export const servicesAt = (origin) =>
  services.map(({ type, name, suffix = "" }) => ({
    type,
    name,
    endpoints: regions
      .filter((region) => isOffered(type, region))
      .flatMap((region) =>
        ["public", "internal"].map((face) => ({
          region_id: region,
          interface: face,
          url: type === "identity" ? `${origin}/v3` : `${origin}/${region}/${face}/${type}${suffix}`,
        })),
      ),
  }));

export const flavors = [
  ["m1.tiny", 1, 512, 1],
  ["m1.small", 1, 2048, 20],
  ["m1.medium", 2, 4096, 40],
  ["m1.large", 4, 8192, 80],
  ["v1.diskless", 2, 4096, 0],
].map(([name, vcpus, ram, disk], index) => ({
  ...{ id: String(index + 1), name, vcpus, ram, disk, swap: "", rxtx_factor: 1, links: [] },
  ...{ "OS-FLV-EXT-DATA:ephemeral": 0, "OS-FLV-DISABLED:disabled": false, "os-flavor-access:is_public": true },
}));

export const images = ["debian-12", "twin", "twin", "ubuntu:24.04"].map((name, index) => ({
  ...{ id: `1a6e0000-0000-4000-8000-00000000000${index}`, name, status: "active", visibility: "public", tags: [] },
  ...{
    min_disk: 2,
    min_ram: 0,
    size: 350_000_000,
    virtual_size: 2 ** 31,
    disk_format: "qcow2",
    container_format: "bare",
  },
  ...{ os_hidden: false, protected: false, os_distro: "debian", created_at: `2025-01-0${index + 1}T00:00:00Z` },
}));

export const externalNetworkOf = (region) => ({
  ...{ id: `e87e0000-0000-4000-8000-00000000000${regions.indexOf(region)}`, name: "public", description: "" },
  ...{
    status: "ACTIVE",
    admin_state_up: true,
    shared: false,
    mtu: 1500,
    tags: [],
    project_id: "admin",
    tenant_id: "admin",
  },
  ...{ "router:external": true, is_default: true, subnets: ["e87e0000-0000-4000-8000-0000000000ff"] },
});

/** Each service's own defaults. */
export const defaultQuota = {
  ...{ instances: 10, cores: 20, ram: 51200, key_pairs: 100, server_groups: 10, server_group_members: 10 },
  ...{ network: 100, subnet: 100, port: 500, router: 10, floatingip: 50, security_group: 10, security_group_rule: 100 },
  ...{ volumes: 10, gigabytes: 1000, loadbalancer: -1 },
};
