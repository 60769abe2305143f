import type { Claim } from '../../store/queue-store.js';

/**
 * One claim's permits. They are spent once its last message has started or been handed back, so however
 * long a claim or a start is held up, its window ends no sooner than it should.
 */
export class Permits {
  private undecided = new Set<string>();
  private used = 0;

  /** `untilMs` is monotonic. */
  constructor(
    readonly count: number,
    private readonly untilMs: number,
    private readonly spend: (used: number) => void,
  ) {}

  assignTo({ messages }: Claim): void {
    this.undecided = new Set(messages.map(({ id }) => id));
  }

  /** For permits that no message was found for. */
  giveBack(): void {
    this.spend(0);
  }

  haveLapsed(nowMs: number): boolean {
    return nowMs >= this.untilMs;
  }

  use(id: string): void {
    // A digest's messages share one.
    this.used = Math.min(this.used + 1, this.count);
    this.pass(id);
  }

  /** The message has started, or never will. */
  pass(id: string): void {
    if (this.undecided.delete(id) && this.undecided.size === 0) this.spend(this.used);
  }
}
