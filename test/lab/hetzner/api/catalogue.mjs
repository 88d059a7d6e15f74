// What every project sees. The names are Hetzner's; which type is on offer where is made up.
const numbered = (items, start = 1) => items.map((item, index) => ({ id: start + index, ...item }));

const locations = numbered(
  [
    ["fsn1", "Falkenstein", "DE", "eu-central"],
    ["nbg1", "Nuremberg", "DE", "eu-central"],
    ["hel1", "Helsinki", "FI", "eu-central"],
    ["ash", "Ashburn, VA", "US", "us-east"],
    ["hil", "Hillsboro, OR", "US", "us-west"],
    ["sin", "Singapore", "SG", "ap-southeast"],
  ].map(([name, city, country, network_zone]) => {
    return { name, description: city, city, country, latitude: 0, longitude: 0, network_zone };
  }),
);

const europe = ["fsn1", "nbg1", "hel1"];
const everywhere = locations.map(({ name }) => name);
const retired = { announced: "2025-10-16T06:00:00Z", unavailable_after: "2025-12-31T23:59:59Z" };

function serverType(name, cores, memory, disk, offered, { retiredIn = [], soldOutIn = [] } = {}) {
  const deprecated = offered.every((place) => retiredIn.includes(place));
  return {
    name,
    description: name.toUpperCase(),
    architecture: name.startsWith("cax") ? "arm" : "x86",
    cpu_type: name.startsWith("ccx") ? "dedicated" : "shared",
    storage_type: "local",
    cores,
    memory,
    disk,
    prices: [],
    deprecated,
    deprecation: deprecated ? retired : null,
    locations: locations
      .filter((location) => offered.includes(location.name))
      .map(({ id, name }) => ({
        id,
        name,
        available: !retiredIn.includes(name) && !soldOutIn.includes(name),
        recommended: false,
        deprecation: retiredIn.includes(name) ? retired : null,
      })),
  };
}

function image(name, architecture) {
  const [os_flavor, os_version] = name.split("-");
  return {
    type: "system",
    status: "available",
    name,
    description: name,
    architecture,
    os_flavor,
    os_version,
    disk_size: 5,
    image_size: null,
    created: "2025-01-01T00:00:00Z",
    created_from: null,
    bound_to: null,
    deleted: null,
    deprecated: null,
    rapid_deploy: true,
    protection: { delete: false },
    labels: {},
  };
}

export const snapshot = (id, { architecture = "x86", description = "snapshot", labels = {}, deprecated = null }) => ({
  ...image("debian-12", architecture),
  deprecated,
  ...{ id, type: "snapshot", name: null, description, labels, image_size: 1, rapid_deploy: false },
});

export const catalogue = {
  locations,
  server_types: numbered(
    [
      serverType("cx22", 2, 4, 40, europe, { retiredIn: europe }),
      serverType("cpx21", 3, 4, 80, everywhere, { retiredIn: [...europe, "sin"] }),
      serverType("cpx31", 4, 8, 160, everywhere, { retiredIn: [...europe, "sin"] }),
      serverType("cpx22", 2, 4, 80, [...europe, "sin"]),
      serverType("cpx32", 4, 8, 160, [...europe, "sin"]),
      serverType("cpx42", 8, 16, 320, [...europe, "sin"]),
      serverType("ccx13", 2, 8, 80, everywhere),
      serverType("ccx23", 4, 16, 160, everywhere),
      serverType("ccx33", 8, 32, 240, everywhere),
      serverType("cax11", 2, 4, 40, europe),
      serverType("cax21", 4, 8, 80, europe),
      serverType("cax31", 8, 16, 160, europe),
      serverType("cax41", 16, 32, 320, europe, { soldOutIn: ["hel1"] }),
      serverType("cx23", 2, 4, 40, europe),
      serverType("cx33", 4, 8, 80, europe),
      serverType("cx43", 8, 16, 160, europe),
      serverType("cx53", 16, 32, 320, europe),
    ],
    101,
  ),
  images: numbered(
    [
      ...["debian-12", "debian-13", "ubuntu-22.04", "ubuntu-24.04", "rocky-9"].flatMap((name) => [
        image(name, "x86"),
        image(name, "arm"),
      ]),
      image("opensuse-15", "x86"),
    ],
    1001,
  ),
  load_balancer_types: numbered(
    [
      ["lb11", 5, 25],
      ["lb21", 15, 75],
      ["lb31", 30, 150],
    ].map(([name, max_services, max_targets]) => ({
      ...{ name, description: name.toUpperCase(), deprecated: null, prices: [], max_services, max_targets },
      ...{ max_connections: max_targets * 400, max_assigned_certificates: max_services * 2 },
    })),
  ),
};

export const zones = [...new Set(locations.map((location) => location.network_zone))];
