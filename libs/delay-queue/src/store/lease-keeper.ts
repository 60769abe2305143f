import { Alarm, type Clock } from '../values/clock.js';
import { Turnover } from '../values/turnover.js';
import type { RenewResult } from './queue-store.js';

export interface Lease {
  /** Monotonic, and no later than the store's own idea of it. */
  heldUntilMs: number;
  renewAtMs: number;
}

interface LeaseOwner<L> {
  renew(lease: L): Promise<RenewResult>;
  cancelled?(lease: L): void;
  lost(lease: L): void;
}

/** Three renewals to a lease, so that one can fail without harm. */
const RENEWALS_PER_LEASE = 3;

/** Renews leases of one length on one timer, and gives up those that run out by the local clock. */
export class LeaseKeeper<L extends Lease> {
  private leases = new Set<L>();
  private readonly turnover = new Turnover();
  private readonly alarm: Alarm;
  private readonly periodMs: number;

  constructor(
    private readonly clock: Clock,
    private readonly leaseMs: number,
    private readonly owner: LeaseOwner<L>,
  ) {
    this.alarm = new Alarm(clock, () => this.tick());
    this.periodMs = leaseMs / RENEWALS_PER_LEASE;
  }

  get held(): ReadonlySet<L> {
    return this.leases;
  }

  keep(lease: L, leasedAtMs: number): void {
    lease.heldUntilMs = leasedAtMs + this.leaseMs;
    lease.renewAtMs = leasedAtMs + this.periodMs;
    if (this.turnover.isCopyDue(this.leases.size)) this.leases = new Set(this.leases);
    this.leases.add(lease);
    this.alarm.setNoLaterThan(lease.renewAtMs);
  }

  /** Asks the store about every lease now, rather than when each is due. */
  renewAll(): void {
    for (const lease of this.leases) lease.renewAtMs = -Infinity;
    this.tick();
  }

  drop(lease: L): void {
    this.leases.delete(lease);
  }

  close(): void {
    this.leases.clear();
    this.alarm.clear();
  }

  private tick(): void {
    const nowMs = this.clock.monotonicMs();
    let nextMs = Infinity;
    for (const lease of this.leases) {
      if (nowMs >= lease.heldUntilMs) {
        this.lose(lease);
        continue;
      }
      // A little ahead of time, so that renewals share ticks and batches.
      if (nowMs >= lease.renewAtMs - this.periodMs / 4) void this.renew(lease, nowMs);
      nextMs = Math.min(nextMs, lease.renewAtMs, lease.heldUntilMs);
    }
    this.alarm.setNoLaterThan(nextMs);
  }

  private async renew(lease: L, nowMs: number): Promise<void> {
    lease.renewAtMs = nowMs + this.periodMs;
    // A store error needs no answer here: the next renewal succeeds, or the lease runs out.
    const result = await this.owner.renew(lease).catch(() => undefined);
    if (!result || !this.leases.has(lease)) return;
    if (result === 'lost') return this.lose(lease);
    lease.heldUntilMs = Math.max(lease.heldUntilMs, nowMs + this.leaseMs);
    if (result === 'cancelled') this.owner.cancelled?.(lease);
  }

  private lose(lease: L): void {
    this.leases.delete(lease);
    this.owner.lost(lease);
  }
}
