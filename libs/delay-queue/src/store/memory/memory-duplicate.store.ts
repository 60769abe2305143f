/* eslint-disable @typescript-eslint/require-await -- the interface is asynchronous for Redis's sake */
import type { Clock } from '../../timers/clock.js';
import type { Log } from '../../values/log.js';
import type { Body } from '../../values/payload.js';
import type { BeginResult, DuplicateStore } from '../duplicate-store.js';
import { ExpiringMap } from './expiring-map.js';

export interface MemoryDuplicateOptions {
  readonly clock: Clock;
  readonly log: Log;
  readonly maxEntries: number;
  /** Calls `sweep` from now on, each `clearPeriod`. Returns a function that stops this. */
  readonly startSweeper: (sweep: () => void) => () => void;
}

const WARNING_PERIOD_MS = 60_000;

/** A mark goes by its name, which starts with a digit. This keeps runs' values apart from marks. */
const valueKey = (name: string) => `=${name}`;

export class MemoryDuplicateStore implements DuplicateStore {
  private readonly finished = new ExpiringMap<Body | true>();
  private readonly runs = new Map<string, { token: string; untilMs: number }>();
  private readonly watchers = new Map<string, Set<() => void>>();
  private readonly clock: Clock;
  private stopSweeper?: () => void;
  private warnedAtMs = -Infinity;

  constructor(private readonly options: MemoryDuplicateOptions) {
    this.clock = options.clock;
  }

  mark(name: string, ttlMs: number) {
    const nowMs = this.clock.monotonicMs();
    if (this.finished.get(name, nowMs)) return true;
    this.remember(name, true, nowMs, ttlMs);
    return false;
  }

  async forget(name: string) {
    const nowMs = this.clock.monotonicMs();
    const known = [
      this.finished.delete(name, nowMs),
      this.finished.delete(valueKey(name), nowMs),
      !!this.liveRun(name, nowMs),
    ];
    this.closeRun(name);
    return known.includes(true);
  }

  async begin(name: string, token: string, leaseMs: number): Promise<BeginResult> {
    const nowMs = this.clock.monotonicMs();
    const body = this.finished.get(valueKey(name), nowMs);
    if (body) return { kind: 'done', body: body as Body };
    const run = this.liveRun(name, nowMs);
    if (run) return { kind: 'running', untilMs: run.untilMs };
    this.runs.set(name, { token, untilMs: nowMs + leaseMs });
    return { kind: 'started', leasedAtMs: nowMs };
  }

  async renew(name: string, token: string, leaseMs: number) {
    const nowMs = this.clock.monotonicMs();
    const run = this.liveRun(name, nowMs);
    if (run?.token !== token) return false;
    run.untilMs = nowMs + leaseMs;
    return true;
  }

  async end(name: string, token: string, value?: { body: Body; ttlMs: number }) {
    const nowMs = this.clock.monotonicMs();
    if (this.liveRun(name, nowMs)?.token !== token) return;
    if (value) this.remember(valueKey(name), value.body, nowMs, value.ttlMs);
    this.closeRun(name);
  }

  watch(name: string, changed: () => void) {
    const watchers = this.watchers.get(name) ?? new Set();
    this.watchers.set(name, watchers.add(changed));
    // The run may have ended since the caller last looked.
    if (!this.runs.has(name)) changed();
    return () => {
      if (watchers.delete(changed) && watchers.size === 0) this.watchers.delete(name);
    };
  }

  close(): void {
    this.stopSweeper?.();
    this.stopSweeper = () => {};
  }

  private liveRun(name: string, nowMs: number) {
    const run = this.runs.get(name);
    if (!run || run.untilMs > nowMs) return run;
    this.runs.delete(name);
    return undefined;
  }

  private closeRun(name: string): void {
    this.runs.delete(name);
    for (const changed of this.watchers.get(name) ?? []) changed();
  }

  private remember(key: string, value: Body | true, nowMs: number, ttlMs: number): void {
    const { finished } = this;
    const { maxEntries, startSweeper, log } = this.options;
    this.stopSweeper ??= startSweeper(() => finished.sweep(this.clock.monotonicMs()));
    // First, since the new entry may itself be the one that expires soonest.
    finished.add(key, value, nowMs + ttlMs);
    if (finished.size <= maxEntries) return;
    if (finished.firstMs > nowMs && nowMs - this.warnedAtMs >= WARNING_PERIOD_MS) {
      this.warnedAtMs = nowMs;
      log.warn(
        `The duplicate checker is full at ${maxEntries} entries, and forgets early those that ` +
          'expire soonest. Raise `duplicates.maxEntries`, shorten `ttl`, or use Redis.',
      );
    }
    finished.dropFirst();
  }
}
