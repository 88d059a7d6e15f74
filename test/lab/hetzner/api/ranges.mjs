// IPv4 ranges, as numbers.
import { z } from "zod";

export const toNumber = (address) => address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
export const toAddress = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join(".");

/** A lone address is a range of one. */
export function bounds(range) {
  const [address, bits = 32] = range.split("/");
  const size = 2 ** (32 - bits);
  const first = toNumber(address);
  return { first, last: first + size - 1, size };
}

export const contains = (outer, inner) =>
  bounds(outer).first <= bounds(inner).first && bounds(inner).last <= bounds(outer).last;

export const overlap = (one, other) => contains(one, other) || contains(other, one);

export const gatewayOf = (network) => toAddress(bounds(network.ip_range).first + 1);

export const cidr = z.cidrv4({ abort: true }).refine((range) => bounds(range).first % bounds(range).size === 0, {
  message: "host bits must not be set",
});
