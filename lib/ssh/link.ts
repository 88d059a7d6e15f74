import { plainKey } from "./certificate";
import type { Connection } from "./connection";
import { atHop, type Finding, HopFailure, outlookOf } from "./failure";
import { type Handshake, HostKeyRefusal, OutOfTries, poolClosed, shakeHands } from "./handshake";
import { changedKey, hostKeyAlgorithms, judge, keyTypeOf, type Trust } from "./host-trust";
import type { Credentials } from "./identities";
import { Login } from "./login";
import { fingerprint, type PublicKey, sameKey } from "./public-key";
import type { Hop } from "./route";
import type { Slots } from "./slots";
import { overCommand, overTcp, throughBastion } from "./transport";

/** sshd's default PerSourcePenalties shuts an address out after a fourth failed connection in a row. */
const MAX_LOGIN_CONNECTIONS = 4;

export interface LinkSetup {
  readonly hop: Hop;
  readonly credentials: Credentials;
  readonly trust: Trust;
  readonly bastion: Link | undefined;
  /** Limits the handshakes in progress at one sshd, or through one bastion. */
  readonly startups: Slots;
  readonly provenKeys: Set<string>;
  readonly closing: AbortSignal;
}

/** The way to one hop: its connection, and the next one when that has dropped. */
export class Link {
  /** The key that logged in. */
  loginKey: string | undefined;
  private live: Connection | undefined;
  private opening: Promise<Connection> | undefined;
  private failure: HopFailure | undefined;

  constructor(readonly setup: LinkSetup) {}

  async connection(timeoutMs: number): Promise<Connection> {
    if (this.setup.closing.aborted) throw poolClosed();
    if (this.failure) throw this.failure;
    if (this.live?.alive) return this.live;
    this.opening ??= this.open(timeoutMs).finally(() => (this.opening = undefined));
    return this.opening;
  }

  async close(): Promise<void> {
    await this.opening?.catch(() => undefined);
    await this.live?.close();
  }

  private async open(timeoutMs: number): Promise<Connection> {
    const { hop, bastion, startups, credentials, provenKeys, closing } = this.setup;
    const via = await bastion?.connection(timeoutMs).catch((thrown: unknown) => {
      throw atHop(bastion.setup.hop, thrown);
    });
    const direct = hop.proxyCommand ? overCommand(hop.proxyCommand) : overTcp(hop);
    const transport = via ? throughBastion(via.client, hop) : direct;
    await startups.acquire();
    const login = new Login(hop, credentials, provenKeys, timeoutMs);
    try {
      const objection = (key: PublicKey): Finding | undefined => this.objection(key);
      const connection = await this.persist({ hop, transport, login, objection, timeoutMs, closing });
      const unwatch = via?.onEnd(() => connection.drop());
      if (unwatch) connection.onEnd(unwatch);
      this.loginKey = login.key;
      if (login.key !== undefined) provenKeys.add(login.key);
      return (this.live = connection);
    } catch (thrown) {
      // A password that has never worked is not sent again, even if the server only hung up on it.
      const final = outlookOf(thrown) === "permanent" || (login.sentPassword && this.live === undefined);
      if (thrown instanceof HopFailure && final) this.failure = thrown;
      throw thrown;
    } finally {
      startups.release();
    }
  }

  /** Dials again only to put something new to the server: its next key type, or our next keys. */
  private async persist(handshake: Omit<Handshake, "algorithms">): Promise<Connection> {
    const { trust } = this.setup;
    let algorithms = hostKeyAlgorithms(this.live ? { ...trust, pin: plainKey(this.live.hostKey) } : trust);
    let refusal: HostKeyRefusal | undefined;
    for (let logins = 1; ;) {
      try {
        return await shakeHands({ ...handshake, algorithms });
      } catch (thrown) {
        if (thrown instanceof OutOfTries && ++logins <= MAX_LOGIN_CONNECTIONS) continue;
        if (!(thrown instanceof HostKeyRefusal)) {
          throw refusal && thrown instanceof HopFailure && thrown.finding.code === "ssh/incompatible"
            ? refusal
            : thrown;
        }
        if (thrown.finding.code === "ssh/host-key-revoked") throw thrown;
        refusal ??= thrown;
        // A fingerprint does not say which of the server's keys it belongs to.
        algorithms = algorithms.filter((name) => keyTypeOf(name) !== thrown.key.type);
        if (algorithms.length === 0 || trust.given.every(({ key }) => key !== undefined)) throw refusal;
      }
    }
  }

  private objection(presented: PublicKey): Finding | undefined {
    const earlier = this.live && plainKey(this.live.hostKey);
    if (earlier && !sameKey(earlier, plainKey(presented))) {
      return changedKey(plainKey(presented), [`${fingerprint(earlier)}, seen before the connection dropped`]);
    }
    const verdict = judge(this.setup.trust, presented);
    return verdict.accepted ? undefined : verdict.finding;
  }
}
