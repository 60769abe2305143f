import type { QueueStore } from '../../../store/queue-store.js';
import type { Clock } from '../../../timers/clock.js';
import { uniqueId } from '../../../values/id.js';
import type { Row } from '../postgres/rows.js';
import type { Table, Term } from '../postgres/table.js';
import { intoSteps, type ReadyRow, sortOut } from './planning.js';

/** A row that is due within this could start before the cancel behind it has landed. */
const DUE_SOON_MS = 1000;

export interface RelayContext {
  readonly table: Table;
  readonly store: QueueStore;
  readonly clock: Clock;
  readonly recheckMs: number;
  relayed(rows: number): void;
  /** Logs, unless it has lately about the same subject. */
  warn(subject: string, text: string): void;
}

/** Takes one topic's rows to the store during one term, and knows what the store remembers of them. */
export class TopicRelay {
  /** The keys of the rows that the store has applied, until they have been deleted. */
  applied = new Set<string>();
  /** The rows that should be marked as refused, with the reason. */
  readonly refused = new Map<Row, string>();
  /** Its last try found a server out of reach. */
  hasFailed = false;
  private lastMark = '';

  constructor(
    readonly name: string,
    private readonly term: Term,
    private readonly context: RelayContext,
    private readonly isOver: () => boolean,
  ) {}

  /** Resolves to false if another relay has taken over, and rejects if a server is out of reach. */
  async send(rows: readonly Row[]): Promise<boolean> {
    const { ready, stuck, discarded, cancels } = sortOut(rows, this.isDue);
    for (const [row, reason] of stuck) this.refuse(row, reason);
    // Before the cancel: a row that outlived it in the table could yet be applied.
    if (cancels.length > 0 && !(await this.context.table.discard(this.term, discarded, cancels))) {
      return false;
    }
    return this.apply(ready);
  }

  private async apply(ready: readonly ReadyRow[]): Promise<boolean> {
    const { context, term } = this;
    const heldIds = new Set<string>();
    for (const step of intoSteps(ready.filter(({ key }) => !this.applied.has(key)))) {
      if (this.isOver()) return true;
      // What is held stays as it is, for the next read to find behind its refused row.
      const rows = step.filter(({ id }) => !heldIds.has(id));
      if (rows.length === 0) continue;
      const [mark, after, forgets] = [uniqueId(), this.lastMark, this.applied.size === 0];
      const result = await context.store.relay(this.name, { ...term, mark, after, forgets, rows });
      switch (result.kind) {
        case 'deposed':
          return false;
        case 'unaware':
          this.lastMark = result.mark;
          this.applied = new Set(result.keys);
          return this.apply(ready);
        case 'applied':
          this.lastMark = mark;
          for (const { key } of rows.slice(0, result.count)) this.applied.add(key);
          context.relayed(result.count);
          if (result.count < rows.length) return this.apply(ready);
          break;
        case 'refused':
          for (const row of rows) {
            heldIds.add(row.id);
            this.refuse(row, result.reason);
          }
      }
    }
    return true;
  }

  private refuse(row: Row, reason: string): void {
    if (row.refusal !== reason) this.refused.set(row, reason);
  }

  private readonly isDue = ({ write, calledAtMs }: Row): boolean => {
    if (!write || write.kind === 'cancel') return false;
    const { clock } = this.context;
    const { kind, ms } = write.due;
    const leftMs = kind === 'at' ? ms - clock.epochMs() : calledAtMs + ms - clock.monotonicMs();
    return leftMs < DUE_SOON_MS;
  };
}
