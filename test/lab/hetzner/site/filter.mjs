// Firewalls, as rules on the lab's bridge, where a server cannot change them. Connection tracking on bridges is
// missing from some kernels, so replies are known by their look.

const replies = [
  "meta protocol arp accept",
  "icmpv6 type != echo-request accept",
  "icmp type != echo-request accept",
  "tcp flags & (syn | ack) != syn accept",
  "udp dport 32768-60999 accept",
];

function chain(name, hook, leaveAlone, rules) {
  const allowed = rules.flatMap(({ direction, protocol, port, source_ips, destination_ips }) =>
    [...source_ips, ...destination_ips].map((range) => {
      const family = range.includes(":") ? "ip6" : "ip";
      const what = port && port !== "any" ? `${protocol} dport ${port}` : `meta l4proto ${protocol}`;
      return `${family} ${direction === "in" ? "saddr" : "daddr"} ${range} ${what} accept`;
    }),
  );
  const lines = [`type filter hook ${hook} priority 0`, `${leaveAlone} accept`, ...replies, ...allowed, "drop"];
  return `chain ${name} {\n${lines.join("\n")}\n}`;
}

/** The script that gives the host in `slot` these firewalls and no others. */
export function filterFor(slot, firewalls) {
  const table = `table bridge host${slot}`;
  const clear = `add ${table}\ndelete ${table}\n`;
  if (firewalls.length === 0) return clear;
  const rules = (direction) => firewalls.flatMap(({ rules }) => rules).filter((rule) => rule.direction === direction);
  const inbound = chain("inbound", "postrouting", `oifname != "host${slot}"`, rules("in"));
  const outbound = chain("outbound", "prerouting", `iifname != "host${slot}"`, rules("out"));
  return `${clear}${table} {\n${inbound}\n${rules("out").length > 0 ? outbound : ""}\n}\n`;
}
