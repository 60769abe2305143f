import type { Telemetry } from '../reporting/telemetry.js';
import type { DuplicateStore } from '../store/duplicate-store.js';
import { assertProvided, readOptions, refuse } from '../values/arguments.js';
import { type Duration, readDelay, readDuration } from '../values/duration.js';
import type { Id } from '../values/id.js';
import { keyOf } from './key.js';
import type { OnceResult } from './once-result.js';
import type { OnceRunner } from './once-runner.js';

/** The options of `isDuplicate`, which `once` takes too. */
export interface DuplicateOptions {
  /**
   * How long the id is remembered. Default: the module's `duplicates.ttl`, or `'20s'`. Make it
   * longer than the sender retries.
   */
  ttl?: Duration;
  /** Keeps the ids of different senders apart. Default: one scope that all calls share. */
  scope?: string;
}

/** The options of `once`. */
export interface OnceOptions extends DuplicateOptions {
  /**
   * How long a repeat waits for work that is still running. Default `'4s'`. Then it rejects with
   * `InFlightError`.
   */
  wait?: Duration;
  /**
   * How long the work may keep repeats out, or `false` for ever. Default `'1h'`. After that a repeat
   * runs, even beside it. A `timeout` that you give also aborts the signal; the default does not.
   */
  timeout?: Duration | false;
}

/** @internal */
export interface DuplicatesContext {
  readonly store: DuplicateStore;
  readonly runner: OnceRunner;
  readonly ttlMs: number;
  /** The same, if the app has set it. */
  readonly givenTtlMs: number | undefined;
  readonly telemetry: Telemetry;
  assertOpen(): void;
}

const DEFAULT_WAIT_MS = 4000;
const DEFAULT_TIMEOUT_MS = 3_600_000;
const FORGET_KEYS = ['scope'] as const;
const CHECK_KEYS = ['scope', 'ttl'] as const;
const ONCE_KEYS = ['scope', 'ttl', 'wait', 'timeout'] as const;

/**
 * Remembers ids for a while, so that what a sender retries is handled once. Inject it:
 * `DelayQueueModule` provides it.
 */
export class DuplicateCheckerService {
  /** @internal */
  constructor(private readonly context: DuplicatesContext) {
    assertProvided(context, 'DuplicateCheckerService');
  }

  /** @internal */
  get givenTtlMs(): number | undefined {
    return this.context.givenTtlMs;
  }

  /**
   * Records an id, and tells whether it was seen before: `false` the first time, then `true` until
   * `ttl` after that. An empty id is never a duplicate. Await it, since a promise is truthy. If
   * handling then fails, call `forget` or the retry is dropped; `once` does that for you.
   *
   * @example
   * ```ts
   * if (await duplicates.isDuplicate(event.id, { scope: 'erp', ttl: '1h' })) return;
   * ```
   */
  async isDuplicate(id: Id | null | undefined, options?: DuplicateOptions): Promise<boolean> {
    const { store } = this.open();
    const { scope, ttl } = readOptions(options, 'options', CHECK_KEYS);
    const key = keyOf(id, scope);
    const ttlMs = this.readTtl(ttl);
    if (key === undefined) return false;
    const answer = store.mark(key, ttlMs);
    // An `await`, even one that is not reached, would slow a check in memory by a tenth.
    return typeof answer === 'boolean' ? this.counted(answer) : answer.then(this.counted);
  }

  /**
   * Makes an id new again, for both `isDuplicate` and `once`, and resolves to whether it was known.
   * Give it the `scope` that the id was recorded in.
   */
  async forget(id: Id | null | undefined, options?: { scope?: string }): Promise<boolean> {
    const { store } = this.open();
    const key = keyOf(id, readOptions(options, 'options', FORGET_KEYS).scope);
    return key !== undefined && store.forget(key);
  }

  /**
   * Runs `work` once for an id, and gives its value to repeats until `ttl` after it ends. Work that
   * throws is forgotten, so a retry runs it again. With an empty id, it always runs.
   *
   * @example
   * ```ts
   * const { value, duplicate } = await duplicates.once(event.id, () => record(event), { ttl: '24h' });
   * ```
   */
  async once<Value>(
    id: Id | null | undefined,
    work: (signal: AbortSignal) => Value | PromiseLike<Value>,
    options?: OnceOptions,
  ): Promise<OnceResult<Value>> {
    const { runner, telemetry } = this.open();
    const { scope, ttl, wait, timeout } = readOptions(options, 'options', ONCE_KEYS);
    const key = keyOf(id, scope);
    const ttlMs = this.readTtl(ttl);
    const waitMs = wait === undefined ? DEFAULT_WAIT_MS : readDelay(wait, 'wait');
    const timeoutMs =
      timeout === false ? Infinity : readDuration(timeout ?? DEFAULT_TIMEOUT_MS, 'timeout');
    if (typeof work !== 'function') refuse('work', 'a function', work);
    if (key === undefined)
      return { value: await work(new AbortController().signal), duplicate: false };
    const limits = { ttlMs, waitMs, timeoutMs, abortsAtTimeout: timeout !== undefined };
    const result = await runner.once(key, work, limits);
    telemetry.instruments?.checkedForDuplicate('once', result.duplicate);
    return result;
  }

  private readonly counted = (isDuplicate: boolean) => {
    this.context.telemetry.instruments?.checkedForDuplicate('isDuplicate', isDuplicate);
    return isDuplicate;
  };

  private open(): DuplicatesContext {
    this.context.assertOpen();
    return this.context;
  }

  private readTtl(ttl: unknown): number {
    return ttl === undefined ? this.context.ttlMs : readDuration(ttl, 'ttl');
  }
}
