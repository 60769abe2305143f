import type { Runtime } from '../../module/runtime.js';
import { backoffMs } from '../../timers/backoff.js';
import { systemClock } from '../../timers/clock.js';
import { Condition } from '../../timers/condition.js';
import { within } from '../../timers/within.js';
import { errorText } from '../../values/log.js';
import type { OneId, Table } from './database/table.js';
import type { Candidate } from './relay/candidate.js';
import { refusalText } from './relay/relay.js';

const FLUSH_PAUSE_MS = { first: 2, most: 100 };
/** Looking for a refusal can mean reading the whole backlog. */
const LOOKS_PER_REASON = 8;
/** A takeover is done by then. */
const STUCK_MS = 15_000;
/** An old row may have been committed just now, so the relay gets this long to take it. */
const HEALTH_PATIENCE_MS = 1000;

const BEHIND =
  'Either the relay is behind or cannot reach the store, or no process has `relay` on.';

/** Whoever awaits rows: whether it has given up, and why they are still there. */
interface Watch {
  isOver: boolean;
  obstacle: string | undefined;
}

/** Tells how far the relay has got, whichever process that is. */
export class Progress {
  readonly closing = new Condition(systemClock);
  private readonly silent: string;

  constructor(
    private readonly runtime: Runtime,
    private readonly table: Table,
    private readonly candidate: Candidate | undefined,
    database: string,
  ) {
    this.silent = `The outbox's ${database} has not answered.`;
  }

  async problems(): Promise<string[]> {
    const timeoutMs = this.runtime.settings.commandTimeoutMs;
    const found = this.findProblem(timeoutMs).then(
      (text) => (text ? [text] : []),
      (error) => [errorText(error)],
    );
    return (await within(timeoutMs, found)) ?? [this.silent];
  }

  /** Resolves to why rows up to `lastSeq`, by default all that are committed, are still there. */
  async flush(timeoutMs: number, lastSeq?: number): Promise<string | undefined> {
    const watch: Watch = { isOver: false, obstacle: undefined };
    const isDone = await within(timeoutMs, this.awaitRows(watch, undefined, lastSeq));
    watch.isOver = true;
    return isDone ? undefined : watch.obstacle;
  }

  /** Resolves to true once the rows have gone: all of them, or only one id's. */
  async awaitRows(watch: Watch, only?: OneId, lastSeq?: number): Promise<boolean> {
    const { table, candidate, runtime } = this;
    watch.obstacle = this.silent;
    const isFlushed = async (looks: number) => {
      lastSeq ??= await table.lastSeq(only);
      if (lastSeq === 0 || ((await table.oldest(only))?.seq ?? Infinity) > lastSeq) return true;
      if (looks === 1) {
        await candidate?.ask();
        if (candidate?.relay) candidate.relay.hurry();
        else runtime.backend.outbox.ring('flush').catch(() => {});
      }
      if (looks % LOOKS_PER_REASON === 1) watch.obstacle = (await this.knownFailure()) ?? BEHIND;
      return false;
    };
    for (let looks = 1; !watch.isOver; looks++) {
      runtime.assertOpen();
      if (await isFlushed(looks).catch((error) => void (watch.obstacle = errorText(error))))
        return true;
      const pauseMs = backoffMs(looks, FLUSH_PAUSE_MS.first, FLUSH_PAUSE_MS.most);
      await this.closing.until(() => runtime.isClosed, performance.now() + pauseMs);
    }
    return false;
  }

  private async findProblem(timeoutMs: number): Promise<string | undefined> {
    const oldest = await this.table.oldest();
    const known = oldest ? await this.knownFailure() : this.candidate?.failure;
    if (known || !oldest || oldest.ageMs < STUCK_MS) return known;
    const failure = await this.flush(Math.min(HEALTH_PATIENCE_MS, timeoutMs / 2), oldest.seq);
    return (
      failure && `The outbox has a row from ${Math.round(oldest.ageMs / 1000)} s ago. ${failure}`
    );
  }

  private async knownFailure(): Promise<string | undefined> {
    const row = await this.table.someRefusal();
    return row ? refusalText(row, row.refusal) : this.candidate?.failure;
  }
}
