// Stands in for Vault's transit engine, as the keeper of a stack's data key. The engine encrypts secrets with that key
// as it does with a passphrase's, but need not spend a million rounds of PBKDF2 in every command to get it.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const vaultUrl = "http://127.0.0.1:8200";

export async function startVault() {
  const kept = new Map();
  const actions = {
    "/v1/transit/encrypt/lab": ({ plaintext }) => {
      const ciphertext = `vault:v1:${randomUUID()}`;
      kept.set(ciphertext, plaintext);
      return { ciphertext };
    },
    "/v1/transit/decrypt/lab": ({ ciphertext }) => kept.has(ciphertext) && { plaintext: kept.get(ciphertext) },
  };
  const server = createServer(async (request, response) => {
    const data = actions[request.url]?.(await json(request).catch(() => ({})));
    response.writeHead(data ? 200 : 400).end(JSON.stringify(data ? { data } : { errors: ["invalid request"] }));
  });
  const { port, hostname } = new URL(vaultUrl);
  await once(server.listen(port, hostname), "listening");
}
