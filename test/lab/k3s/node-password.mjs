// The first machine to use a node name reserves it with a password, after pkg/nodepassword upstream.
import { program } from "./program.mjs";
import { sha256 } from "./token.mjs";

const secrets = "/api/v1/namespaces/kube-system/secrets";
const secretName = (node) => `${node}.node-password.${program}`;

export async function acceptsNodePassword(api, node, password) {
  const hash = Buffer.from(sha256(password)).toString("base64");
  const secret = await api.find(`${secrets}/${secretName(node)}`);
  if (secret) return secret.data.hash === hash;
  const metadata = { name: secretName(node) };
  // Upstream lets a node in when its secret cannot be made, as for a name that the API then refuses.
  await api
    .create(secrets, { metadata, type: `${program}.cattle.io/node-password`, immutable: true, data: { hash } })
    .catch((error) => (error.status === 422 ? undefined : Promise.reject(error)));
  return true;
}

export async function forgetNodePassword(api, node) {
  if (await api.find(`${secrets}/${secretName(node)}`)) await api.delete(`${secrets}/${secretName(node)}`);
}

/** The garbage collector then deletes the secret with its Node. */
export async function tiePasswordToNode(api, { metadata: { name, uid } }) {
  const path = `${secrets}/${secretName(name)}`;
  const secret = await api.find(path);
  if (!secret || secret.metadata.ownerReferences?.some((owner) => owner.uid === uid)) return;
  await api.patch(path, { metadata: { ownerReferences: [{ apiVersion: "v1", kind: "Node", name, uid }] } });
}
