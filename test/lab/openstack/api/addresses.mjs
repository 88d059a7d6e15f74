import { isIPv4 } from "node:net";

export const toNumber = (address) => address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
export const toAddress = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join(".");

/** The first and last address of an IPv4 range, or undefined if the text is not one. */
export function rangeOf(cidr) {
  const [address, prefix = "32"] = String(cidr).split("/");
  if (!isIPv4(address) || !/^\d+$/.test(prefix) || prefix > 32) return undefined;
  const size = 2 ** (32 - prefix);
  const first = toNumber(address) - (toNumber(address) % size);
  return { first, last: first + size - 1, cidr: `${toAddress(first)}/${prefix}` };
}

export function overlap(one, other) {
  const [a, b] = [rangeOf(one), rangeOf(other)];
  return Boolean(a && b) && a.first <= b.last && b.first <= a.last;
}
