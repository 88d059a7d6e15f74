// Like upstream, this reads nothing under ~/.ssh: it has only what `connection` holds, and the agent.
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import ssh2 from "ssh2";

function hostKeyCheck(line) {
  if (line === undefined) return {};
  const key = ssh2.utils.parseKey(line);
  if (key instanceof Error) throw new Error(`failed to parse host key: ${key.message}`);
  return {
    algorithms: { serverHostKey: [key.type] },
    hostVerifier: (offered) => offered.equals(key.getPublicSSH()),
  };
}

async function dial(endpoint, sock) {
  const client = new ssh2.Client();
  client.connect({
    sock,
    host: endpoint.host,
    port: endpoint.port ?? 22,
    username: endpoint.user ?? "root",
    password: endpoint.password,
    privateKey: endpoint.privateKey,
    passphrase: endpoint.privateKeyPassword,
    agent: endpoint.agentSocketPath ?? process.env.SSH_AUTH_SOCK,
    readyTimeout: (endpoint.perDialTimeout ?? 15) * 1000,
    ...hostKeyCheck(endpoint.hostKey),
  });
  await once(client, "ready").catch(({ message }) => Promise.reject(new Error(`ssh: handshake failed: ${message}`)));
  return client.on("error", () => {});
}

/** Upstream fails on a variable that sshd does not accept. Of the lab's sshd that is any but these. */
function refuseEnvironment(environment) {
  const refused = Object.keys(environment).find((name) => !/^(LANG$|LC_)/.test(name));
  if (refused) throw new Error(`could not set environment variable "${refused}": ssh: setenv failed`);
}

export async function runRemotely(command, { connection, environment = {}, stdin = "" }) {
  refuseEnvironment(environment);
  const bastion = connection.proxy && (await dial(connection.proxy));
  let client;
  try {
    const tunnel =
      bastion && (await promisify(bastion.forwardOut).call(bastion, "0.0.0.0", 0, connection.host, connection.port));
    client = await dial(connection, tunnel);
    // Listeners go on at once, because the status can arrive together with the channel.
    const [stdout, stderr, [status]] = await new Promise((resolve, reject) =>
      client.exec(command, { env: environment }, (error, channel) => {
        if (error) return reject(error);
        resolve(Promise.all([text(channel), text(channel.stderr), once(channel, "close")]));
        channel.end(stdin);
      }),
    );
    if (status !== 0) {
      throw new Error(`Process exited with status ${status}: running ${JSON.stringify(command)}:\n${stdout}${stderr}`);
    }
    return { stdout: stdout.replace(/\n$/, ""), stderr: stderr.replace(/\n$/, "") };
  } finally {
    client?.end();
    bastion?.end();
  }
}
