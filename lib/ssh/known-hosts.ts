import { createHmac } from "node:crypto";
import { badConfig } from "./failure";
import { matchesHostList } from "./pattern";
import { parsePublicKey, type PublicKey } from "./public-key";
import type { Hop } from "./route";
import { abbreviateHome, MEBIBYTE, readTextFile } from "./text-file";

export interface KnownHost {
  readonly marker: "key" | "cert-authority" | "revoked";
  readonly key: PublicKey;
  readonly file: string;
  readonly line: number;
}

type Lookup = Pick<Hop, "hostname" | "port" | "hostKeyAlias" | "knownHostsFiles">;

export const knownHostsName = ({ hostname, port, hostKeyAlias }: Lookup): string =>
  hostKeyAlias ?? (port === 22 ? hostname : `[${hostname}]:${port}`);

function names(hosts: string, name: string): boolean {
  if (!hosts.startsWith("|1|")) return matchesHostList(name, hosts);
  const [salt = "", hash] = hosts.slice(3).split("|");
  return createHmac("sha1", Buffer.from(salt, "base64")).update(name).digest("base64") === hash;
}

/** The entries about a hop. Lines that cannot be read are passed over, as ssh does. */
export async function readKnownHosts(hop: Lookup): Promise<KnownHost[]> {
  const name = knownHostsName(hop);
  const entries: KnownHost[] = [];
  for (const path of hop.knownHostsFiles) {
    const content = await readTextFile(path, 32 * MEBIBYTE);
    const file = abbreviateHome(path);
    if (content.state === "missing" || content.state === "withheld") continue;
    if (content.state !== "read") {
      // Passing over it would turn a host that is known into one that is accepted on sight.
      throw badConfig(`${file} ${content.reason}.`, "Repair it, or name another file with UserKnownHostsFile.");
    }
    content.text.split("\n").forEach((text, index) => {
      const [, word = "key", hosts, rest = ""] = /^\s*(?:@(\S+)\s+)?([^\s#@]\S*)\s+(.*)/.exec(text) ?? [];
      const marker = word.toLowerCase();
      if (hosts === undefined || (marker !== "key" && marker !== "cert-authority" && marker !== "revoked")) return;
      // On another port, ssh falls back to the bare name's authorities and revocations.
      const bare = marker !== "key" && hop.hostKeyAlias === undefined && names(hosts, hop.hostname);
      const key = bare || names(hosts, name) ? parsePublicKey(rest) : undefined;
      if (key) entries.push({ marker, key, file, line: index + 1 });
    });
  }
  return entries;
}
