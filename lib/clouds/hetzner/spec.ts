import { z } from "zod";
import { isCidr, isIp } from "../../spec/address";
import { labels } from "../../spec/kubernetes";
import { MAX_MACHINES } from "../../spec/pool";

export const DEFAULT_ENDPOINT = "https://api.hetzner.cloud/v1";
export const DEFAULT_IMAGE = "ubuntu-24.04";
export const DEFAULT_BASTION_TYPE = "cx23";
export const DEFAULT_NETWORK = "10.0.0.0/16";
export const SERVERS_IN_A_GROUP = 10;
export const PROVIDER_ID_PREFIX = "hcloud://";

/** Marks a VM as one stack's, so that another's of the same name is not taken for it. */
export const OWNER_LABEL = "kubewright/stack";

const ZONES: Readonly<Record<string, string>> = { ash: "us-east", hil: "us-west", sin: "ap-southeast" };

/** A subnet needs its zone at preview, and a preview may be static. The gate checks this against the API. */
export const zoneOf = (location: string): string => ZONES[location] ?? "eu-central";

const id = z.union(
  [z.number().int().positive(), z.string().regex(/^\d+$/).transform(Number)],
  "An id is a whole number.",
);
const range = z.string().refine(isCidr, "Give a range, such as 203.0.113.7/32.");
const filled = z.string().min(1, "This is empty.");
const generation = z.number().int().min(1).max(999);

export const endpoint = z.string().refine((text) => {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return /^https?:$/.test(url?.protocol ?? "") && !url?.username && !url?.password && !url?.search;
}, "The endpoint is an http or https URL with no user, password or query.");

export const cloudArgs = z.strictObject({
  endpoint,
  location: filled,
  networkZone: filled.optional(),
  network: z
    .strictObject({ cidr: range.optional(), id: id.optional() })
    .refine((network) => (network.cidr === undefined) !== (network.id === undefined), "Give either `cidr` or `id`.")
    .optional(),
  sshKey: z
    .strictObject({ name: filled.optional(), privateKey: filled.optional(), privateKeyPassword: z.string().optional() })
    .refine((key) => key.name !== undefined || key.privateKey !== undefined, "Give `name`, `privateKey` or both.")
    .optional(),
  allowSsh: z.array(range).min(1, "With nobody let in, the machines could not be installed.").optional(),
  allowApi: z.array(range).optional(),
  firewallId: id.optional(),
  bastion: z
    .strictObject({ type: filled.optional(), image: filled.optional(), generation: generation.optional() })
    .optional(),
  nameservers: z.array(z.string().refine(isIp, "Give an address.")).min(1).optional(),
  serviceLoadBalancers: z.boolean().optional(),
  namePrefix: z.string().optional(),
});
export type CloudSettings = Partial<z.infer<typeof cloudArgs>>;

/** The arguments that decide which resources there are, and so have to be plain. */
export const shapeArgs = z.object({
  count: z.number().int().min(0).max(MAX_MACHINES),
  public: z.boolean().optional(),
  loadBalancer: z.enum(["public", "private", "none"]).optional(),
  generation: z.union([generation, z.array(generation)]).optional(),
});

/** 32 KiB is the API's limit, and ours and the encoding take their share of it. */
const USER_DATA_BYTES = 21 * 1024;

export const machinesArgs = z.strictObject({
  ...shapeArgs.shape,
  type: filled,
  image: filled.optional(),
  locations: z.array(filled).min(1).optional(),
  labels: labels.optional(),
  userData: z
    .string()
    .refine(
      (text) => Buffer.byteLength(text) <= USER_DATA_BYTES,
      `User data may hold ${USER_DATA_BYTES / 1024} KiB. Fetch the rest from it.`,
    )
    .refine(
      (text) => /^\s*(#cloud-config|#!|#cloud-boothook|#include|## template: jinja)/.test(text),
      "User data starts with #cloud-config or #!, or cloud-init ignores it.",
    )
    .optional(),
  placement: z
    .union([z.enum(["spread", "none"]), z.strictObject({ id })], 'This is "spread", "none" or { id }.')
    .optional(),
});
export type MachinesSettings = Partial<z.infer<typeof machinesArgs>>;

/** A VM's name holds its generation, so another generation is another VM and another node. */
export const generationSuffix = (generation = 1): string => (generation === 1 ? "" : `g${generation}`);
