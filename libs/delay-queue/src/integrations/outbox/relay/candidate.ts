import { Alarm, systemClock } from '../../../timers/clock.js';
import { errorText } from '../../../values/log.js';
import { Relay } from './relay.js';
import type { RelayContext } from './topic-relay.js';

/** With a term of 10 s, another process takes over within 12 s of the relay's last renewal. */
const PERIOD_MS = 2000;
/** The fault may be this process's alone. So it leaves the place free until the others have asked. */
const GIVING_WAY = { afterFailingMs: 5000, forMs: PERIOD_MS + 500 };

/** A process that may relay. It asks for a term until it has one, and then keeps renewing it. */
export class Candidate {
  /** Set during a term. */
  relay: Relay | undefined;
  private lastFailure: string | undefined;
  private asking: Promise<void> | undefined;
  private notBeforeMs = 0;
  private isClosed = false;
  private readonly alarm = new Alarm(systemClock, () => void this.ask());

  constructor(
    private readonly context: RelayContext,
    private readonly listens: boolean,
  ) {}

  /** Why this process cannot do its part just now. */
  get failure(): string | undefined {
    return this.lastFailure ?? this.relay?.failure;
  }

  /** Begins or renews a term now, and again after each period. It never rejects. */
  ask(): Promise<void> {
    if (this.isClosed || performance.now() < this.notBeforeMs) return Promise.resolve();
    return (this.asking ??= this.beginOrRenew()
      .then(
        () => (this.lastFailure = undefined),
        (error) =>
          this.isClosed || this.context.warn('relay', (this.lastFailure = errorText(error))),
      )
      .then(() => {
        this.asking = undefined;
        if (!this.isClosed)
          this.alarm.set(Math.max(performance.now() + PERIOD_MS, this.notBeforeMs));
      }));
  }

  /** Stops relaying at once, and then frees the place for another process. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.alarm.clear();
    this.relay?.stop();
    await this.asking;
    if (this.relay) await this.giveWay(this.relay).catch(() => {});
  }

  private async beginOrRenew(): Promise<void> {
    const { table } = this.context;
    const { relay } = this;
    if (relay && performance.now() - relay.failingSinceMs >= GIVING_WAY.afterFailingMs) {
      return this.giveWay(relay);
    }
    if (relay && (await table.renewTerm(relay.term))) return;
    if (relay) this.resign(relay);
    const term = await table.beginTerm();
    if (!term) return;
    // Ahead of the first read, on the same connection. A new connection listens by itself.
    this.listen(true);
    const next: Relay = (this.relay = new Relay(term, this.context, () => this.resign(next)));
  }

  private async giveWay(relay: Relay): Promise<void> {
    this.resign(relay);
    await relay.stopped;
    await this.context.table.endTerm(relay.term);
    this.notBeforeMs = performance.now() + GIVING_WAY.forMs;
  }

  private resign(relay: Relay): void {
    relay.stop();
    if (relay !== this.relay) return;
    this.relay = undefined;
    this.listen(false);
  }

  private listen(isOn: boolean): void {
    if (this.listens) this.context.table.listen(isOn).catch(() => {});
  }
}
