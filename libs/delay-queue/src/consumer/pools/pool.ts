import type { Limits } from '../../values/limits.js';
import type { ConsumerContext } from '../shared/consumer-context.js';
import { PoolRate } from './pool-rate.js';

/** A topic's place in its pool. */
export interface Member {
  /** How many calls or starts it has had, or would have had if it had always wanted its share. */
  served: number;
  readonly poke: () => void;
}

/**
 * The slots that some topics share in this process. A topic takes its slots before it claims, and of
 * those that want any, the one that has had the fewest goes first.
 */
export class Pool {
  /** Handler calls that have not returned. */
  running = 0;
  /** Those that have outlasted their timeout, and had time to wind down. */
  readonly stuck = new Set<unknown>();
  concurrency: number;
  readonly rate: PoolRate | undefined;
  /** Slots for claims that are on their way. */
  private reserved = 0;
  /** By `served`. */
  private readonly line: Member[] = [];
  private readonly inLine = new Set<Member>();
  /** Those that have more to start, even if their own slots are full just now. */
  private readonly backlogged = new Set<Member>();
  /** Those that were told that they are ahead. */
  private readonly ahead = new Set<Member>();
  /** A topic that has been idle gets no credit for that. */
  private leastServed = 0;

  constructor(
    context: ConsumerContext,
    readonly name: string,
    { concurrency = Infinity, rateLimit }: Limits,
  ) {
    this.concurrency = concurrency;
    this.rate = rateLimit && new PoolRate(context, name, rateLimit, () => this.callNext());
  }

  setConcurrency(concurrency: number): void {
    this.concurrency = concurrency;
    this.callNext();
  }

  /** Reserves some slots. With none, the member is in the line, and is poked when its turn comes. */
  take(member: Member, wanted: number): number {
    this.join(member);
    if (this.line[0] !== member || !this.isOpen) return 0;
    // No more than half, so that topics which fall due together start together.
    const slots = Math.min(wanted, this.free, Math.ceil(this.concurrency / 2));
    this.leastServed = Math.max(this.leastServed, member.served);
    member.served += slots;
    this.reserved += slots;
    this.leave(member);
    return slots;
  }

  /** Ends a reservation. Its calls count as `running` by now, and `used` is what they add to `served`. */
  giveBack(member: Member, slots: number, used: number): void {
    this.reserved -= slots;
    member.served -= slots - used;
    this.leave(member);
    this.callNext();
    this.callAhead();
  }

  noteBacklog(member: Member, hasBacklog: boolean): void {
    if (hasBacklog) this.backlogged.add(member);
    else if (this.backlogged.delete(member)) this.callAhead();
  }

  /** As a fraction, beside the topics that have a backlog. */
  shareOf(member: Member): number {
    return 1 / (this.backlogged.size + (this.backlogged.has(member) ? 0 : 1));
  }

  /** Whether a topic with a backlog has had less. If so, the member is poked when that may have changed. */
  isAhead(member: Member): boolean {
    const isAhead = [...this.backlogged].some(({ served }) => served < member.served);
    if (isAhead) this.ahead.add(member);
    return isAhead;
  }

  leave(member: Member): void {
    if (!this.inLine.delete(member)) return;
    this.line.splice(this.line.indexOf(member), 1);
    this.callNext();
  }

  endCall(): void {
    this.running--;
    this.callNext();
  }

  private join(member: Member): void {
    if (this.inLine.has(member)) return;
    // One that was only busy keeps up to a window's starts that it has missed.
    const credit = this.backlogged.has(member) ? (this.rate?.rateLimit.max ?? 0) : 0;
    member.served = Math.max(member.served, this.leastServed - credit);
    const before = this.line.findLastIndex(({ served }) => served <= member.served);
    this.line.splice(before + 1, 0, member);
    this.inLine.add(member);
  }

  private callNext(): void {
    if (this.line[0] && this.isOpen) this.line[0].poke();
  }

  private callAhead(): void {
    for (const member of this.ahead) member.poke();
    this.ahead.clear();
  }

  private get free(): number {
    return this.concurrency - this.running - this.reserved;
  }

  private get isOpen(): boolean {
    return this.free > 0 && (this.rate?.isOpen() ?? true);
  }
}
