import type { HandlerSettings } from '../../handlers/handler-options.js';
import type { Permits } from './permits.js';
import type { Member, Pool } from './pool.js';

/** A pool as one topic's claims see it. It counts messages, where the pool counts calls and starts. */
export class Seat implements Member {
  served = 0;
  private readonly callSize: number;

  constructor(
    private readonly pool: Pool,
    private readonly settings: HandlerSettings,
    readonly poke: () => void,
  ) {
    this.callSize = settings.maxSize ?? 1;
  }

  get needsPermits(): boolean {
    return !!this.pool.rate;
  }

  /** For how many messages it has reserved slots. With none, it is poked when its turn comes. */
  take(wanted: number): number {
    const halfRate = Math.ceil((this.pool.rate?.rateLimit.max ?? Infinity) / 2);
    return this.pool.take(this, Math.min(wanted / this.callSize, halfRate)) * this.callSize;
  }

  /** Also gives the most messages that the permits allow. A digest is one start, whatever its size. */
  async permitsFor(reserved: number): Promise<[Permits | undefined, max: number]> {
    const isDigest = this.settings.shared?.digest;
    const permits = await this.pool.rate!.take(isDigest ? 1 : reserved);
    return [permits, permits && isDigest ? reserved : (permits?.count ?? 0)];
  }

  giveBack(reserved: number, claimed: number): void {
    // Under a rate, a turn counts for its starts, or a batch topic would get most of them.
    const countsStarts = this.pool.rate && !this.settings.shared?.digest;
    const used = countsStarts ? claimed : Math.ceil(claimed / this.callSize);
    this.pool.giveBack(this, reserved / this.callSize, used);
  }

  leaveLine(): void {
    this.pool.leave(this);
  }
}
