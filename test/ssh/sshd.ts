import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { afterTest, fresh, type Key, newKey, run, until, write } from "./workstation";

export const isRoot = process.getuid?.() === 0;
export const isRecentSshd =
  Number(/OpenSSH_(\d+)/.exec(run("sh", "-c", '"$(command -v sshd)" -V 2>&1; true'))?.[1]) >= 10;
export const user = userInfo().username;
export const password = "correct horse";
const passwordHash = "$6$test$7lClUiWZJR27bc3oCT5L8HeS9RjqZtYRStTUvgBUt4u8BIn7IFq6gB7NDBk/boaDuJpPtqBKxVAZf74ACYTpq1";

/** What a server accepts unless a test says otherwise. */
export const clientKey = newKey();
export const serverKey = newKey();

// Run as root, sshd wants its own user and an empty directory. It gets them, and a password, in a mount namespace.
const asRoot = `
  mount --bind passwd /etc/passwd && mount --bind shadow /etc/shadow &&
  mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd &&
  { [ -d /var/empty ] || { mount -t tmpfs -o mode=755 none /var && mkdir /var/empty; }; } && exec "$@"`;

export interface Sshd {
  host: string;
  port: number;
  pinName: string;
  /** Logs in with the client key. */
  target: { host: string; port: number; user: string; privateKey: string };
  /** How many lines of the log match. */
  count(pattern: RegExp): number;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export async function startSshd(
  options: { config?: string[]; hostKeys?: Key[]; authorized?: string[]; port?: number; hosts?: string[] } = {},
): Promise<Sshd> {
  const { hostKeys = [serverKey], authorized = [clientKey.public], hosts = ["127.0.0.1"] } = options;
  const directory = fresh("sshd");
  const port = options.port ?? (await freePort());
  const log = write(join(directory, "log"), "");
  const config = [
    ...(options.config ?? []),
    `Port ${port}`,
    ...hosts.map((host) => `ListenAddress ${host}`),
    ...hostKeys.map(({ path }) => `HostKey ${path}`),
    `AuthorizedKeysFile ${write(join(directory, "authorized"), authorized.join("\n"))}`,
    `SetEnv HOME=${directory}`,
    ...["PidFile none", "StrictModes no", "LogLevel VERBOSE", "PermitRootLogin yes", "PermitUserRC no"],
    ...["PasswordAuthentication no", "KbdInteractiveAuthentication no"],
  ];
  write(join(directory, "passwd"), `root:x:0:0::${directory}:/bin/sh\nsshd:x:74:74::/:/bin/false\n`);
  write(join(directory, "shadow"), `root:${passwordHash}:20000::::::\n`);
  const sshd = run("sh", "-c", "command -v sshd").trim();
  const command = [sshd, "-D", "-E", log, "-f", write(join(directory, "config"), config.join("\n") + "\n")];
  const [program, ...parameters] = isRoot ? ["unshare", "-m", "sh", "-c", asRoot, "sh", ...command] : command;
  const child = spawn(program!, parameters, { cwd: directory, stdio: ["ignore", "ignore", "inherit"] });
  afterTest(() => child.kill());

  const count = (pattern: RegExp) =>
    readFileSync(log, "utf8")
      .split("\n")
      .filter((line) => pattern.test(line)).length;
  await until(() => count(/Server listening/) === hosts.length || child.exitCode !== null);
  if (child.exitCode !== null) {
    if (count(/already in use/) > 0 && options.port === undefined) return startSshd(options);
    throw new Error(`sshd did not start: ${readFileSync(log, "utf8")}`);
  }
  const host = hosts[0]!;
  return { host, port, pinName: `${host}:${port}`, target: { host, port, user, privateKey: clientKey.text }, count };
}

export async function listen(onConnection: (socket: Socket) => void): Promise<{ port: number; sockets: Socket[] }> {
  const sockets: Socket[] = [];
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.push(socket.on("error", () => undefined));
    onConnection(socket);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  afterTest(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port: (server.address() as AddressInfo).port, sockets };
}

/** A link to a server that a test can cut, silence, or lead elsewhere. */
export async function startRelay(to: { port: number }) {
  const relay = { to };
  const { port, sockets } = await listen((socket) => {
    const onward = connect({ port: relay.to.port, host: "127.0.0.1", noDelay: true }).on("error", () =>
      socket.destroy(),
    );
    socket
      .on("close", () => onward.destroy())
      .pipe(onward)
      .pipe(socket);
  });
  return Object.assign(relay, {
    port,
    cut: () => sockets.forEach((socket) => socket.destroy()),
    silence: () => sockets.forEach((socket) => socket.unpipe()),
  });
}
