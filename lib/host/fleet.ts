import type { Where } from "../diagnostics/diagnostic";
import { Redactor } from "../diagnostics/redact";
import { type Access, secretsOf } from "../spec/access";
import { SshPool } from "../ssh";
import type { ConnectOptions } from "../ssh/types";
import { placed, Remote, type SudoMemory } from "./remote";

/** The machines of one run: their shared connections, and the secrets that must not come back in their output. */
export class Fleet {
  readonly redactor = new Redactor();
  private readonly pool = new SshPool();
  private readonly sudo = new Map<string, SudoMemory>();

  async reach(access: Access, where: Where, options: ConnectOptions): Promise<Remote> {
    this.redactor.add(...secretsOf(access));
    const { sudoPassword = access.password, ...target } = access;
    const session = await placed(where, this.pool.connect(target, options));
    const key = JSON.stringify([session.user, session.pins, sudoPassword]);
    const sudo = this.sudo.get(key) ?? { terminal: false };
    this.sudo.set(key, sudo);
    return new Remote(session, where, this.redactor, sudoPassword, sudo);
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}
