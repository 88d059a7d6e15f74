const FOR_DOCUMENTATION = ["203.0.113", "198.51.100", "192.0.2"];

/** Hands out addresses from the ranges that are kept for documentation and for benchmarks, which lead nowhere. */
export class Addresses {
  private numbers = 0;
  private publics = 0;
  private privates = 0;

  /** Hetzner's ids are numbers. */
  number(): number {
    return ++this.numbers;
  }

  public(): string {
    const index = this.publics++;
    return `${FOR_DOCUMENTATION[Math.floor(index / 254) % FOR_DOCUMENTATION.length]}.${(index % 254) + 1}`;
  }

  private(): string {
    const index = this.privates++;
    return `198.18.${Math.floor(index / 254)}.${(index % 254) + 1}`;
  }
}
