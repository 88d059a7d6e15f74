// A server's password and token files, and their rotation, after pkg/server/handlers/token.go upstream.
import { randomBytes } from "node:crypto";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { read, write } from "./files.mjs";
import { program } from "./program.mjs";
import { saveShared } from "./shared-data.mjs";
import { formatToken, parseToken } from "./token.mjs";

export const randomPassword = () => randomBytes(16).toString("hex");

export function passwordOf(token) {
  const { password } = parseToken(token);
  if (password) return password;
  throw new Error(
    "failed to normalize server token; must be in format K10<CA-HASH>::<USERNAME>:<PASSWORD> or <PASSWORD>",
  );
}

export const savedPassword = (folder) =>
  existsSync(`${folder}/token`) ? passwordOf(read(`${folder}/token`).trim()) : undefined;

export function publishTokens(folder, ca, passwords) {
  const file = `${folder}/cred/passwd`;
  const users = `${passwords.node},node,node,${program}:agent\n${passwords.server},server,server,${program}:server\n`;
  // The file's age is compared with the datastore's copy.
  if (!existsSync(file) || read(file) !== users) write(file, users);
  write(`${folder}/token`, formatToken(ca, "server", passwords.server));
  for (const name of ["node-token", "agent-token"]) {
    rmSync(`${folder}/${name}`, { force: true });
    if (name === "agent-token" && passwords.node !== passwords.server) {
      write(`${folder}/${name}`, formatToken(ca, "node", passwords.node));
    } else symlinkSync(`${folder}/token`, `${folder}/${name}`);
  }
}

/** `server.passwords`, which the supervisor accepts, stay as they are until the next start. */
export async function rotateToken(server, newToken) {
  const { admin, folder, hasAgentToken, passwords } = server;
  const previous = savedPassword(folder);
  const password = newToken ? passwordOf(newToken) : randomPassword();
  publishTokens(folder, admin.ca, { server: password, node: hasAgentToken ? passwords.node : password });
  await saveShared(server, password, { replace: true, previous });
}
