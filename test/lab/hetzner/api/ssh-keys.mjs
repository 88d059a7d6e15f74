import { createHash } from "node:crypto";
import { z } from "zod";
import { labels } from "./labels.mjs";
import { accept, invalid, notUnique } from "./refusal.mjs";

const request = z.object({ name: z.string().min(1), public_key: z.string(), labels: labels.default({}) });

function fingerprintOf(publicKey) {
  const [, type, base64] = publicKey.trim().match(/^((?:ssh|ecdsa|sk)-\S+) ([\w+/=]{40,})(?: .*)?$/) ?? [];
  const blob = Buffer.from(base64 ?? "", "base64");
  if (!type || blob.toString("latin1", 4, 4 + type.length) !== type) throw invalid("public_key", "not a valid SSH key");
  return createHash("md5").update(blob).digest("hex").match(/../g).join(":");
}

export const sshKeys = {
  create(project, body) {
    const fields = accept(request, body);
    const fingerprint = fingerprintOf(fields.public_key);
    if (project.all("ssh_keys").some((key) => key.fingerprint === fingerprint)) {
      throw notUnique("public_key", "SSH key not unique");
    }
    project.refuseTakenName("ssh_keys", fields.name);
    return project.add("ssh_keys", { ...fields, fingerprint });
  },
};
