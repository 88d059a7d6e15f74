// Stands in for what Glance and Cinder let a project read.
import { images, volumeTypes } from "./catalogue.mjs";
import { refuse } from "./refusal.mjs";
import { usageOf } from "./servers.mjs";
import { matching } from "./tenancy.mjs";

/** Glance takes what stands before the first colon of a name for an operator. */
function filtered(query) {
  const [, operator = "eq", name] = query.get("name")?.match(/^(?:([^:]*):)?(.*)$/s) ?? [];
  if (operator !== "eq") refuse(400, "Unable to filter by unknown operator.");
  return matching(images, new URLSearchParams({ ...Object.fromEntries(query), ...(name && { name }) }));
}

export function glance({ method, path, query }) {
  const [found, id] = `${method} ${path}`.match(/^GET \/v2\/images(?:\/([^/]+))?$/) ?? [];
  if (!found) refuse(404, "The resource could not be found.");
  if (!id) return [200, { images: filtered(query).toReversed(), first: "/v2/images", schema: "/v2/schemas/images" }];
  return [200, images.find((image) => image.id === id) ?? refuse(404, `No image found with ID ${id}`)];
}

export function cinder({ tenancy, method, path }) {
  const [, projectId, name] = `${method} ${path}`.match(/^GET \/v3\/(\w+)\/(limits|types)$/) ?? [];
  if (!name) refuse(404, "The resource could not be found.");
  if (projectId !== tenancy.project.id) refuse(400, "Malformed request url");
  if (name === "types")
    return [
      200,
      {
        volume_types: volumeTypes.map((name, index) => ({
          id: `7e9e0000-0000-4000-8000-00000000000${index}`,
          name,
          is_public: true,
        })),
      },
    ];
  const [{ quota }, used] = [tenancy.project, usageOf(tenancy)];
  const absolute = {
    ...{ maxTotalVolumes: quota.volumes, maxTotalVolumeGigabytes: quota.gigabytes },
    ...{ totalVolumesUsed: used.volumes, totalGigabytesUsed: used.gigabytes },
  };
  return [200, { limits: { rate: [], absolute } }];
}
