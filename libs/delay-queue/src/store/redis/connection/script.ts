import { createHash } from 'node:crypto';

export class Script {
  #sha?: string;

  constructor(readonly source: string) {}

  /** Worked out on first use, since most apps never send most scripts. */
  get sha(): string {
    return (this.#sha ??= createHash('sha1').update(this.source).digest('hex'));
  }
}
