// Decides what is sent for one topic's rows, and in which steps. Nothing here touches a server.
import { isSelected, type Selection } from '../../../store/admin-store.js';
import type { RelayedRow } from '../../../store/relayed.js';
import type { Due } from '../../../values/due.js';
import type { Row } from '../database/rows.js';

/** As for the queue's own calls, these keep a script well under 10 ms. */
const STEP = { rows: 128, bytes: 256 * 1024 };

export type ReadyRow = Row & RelayedRow;

/** When a row's message falls due, in epoch milliseconds. */
export type DueAt = (row: Row, due: Due) => number;

/** What some rows will do to the messages of earlier ones, which could else start in between. */
export class Outlook {
  private readonly lastCancels = new Map<string, number>();
  private readonly lastKeeps = new Map<string, number>();
  private readonly lastMoves = new Map<string, { row: Row; due: Due }>();
  private readonly sweeps: { seq: number; selection: Selection }[] = [];

  /** `rows` are in the order of `seq`. */
  constructor(
    rows: readonly Row[],
    private readonly dueAt: DueAt,
  ) {
    for (const row of rows) {
      const { write, id, seq } = row;
      if (write?.kind === 'cancel') this.lastCancels.set(id, seq);
      if (write?.kind === 'cancelAll') this.sweeps.push({ seq, selection: write.selection });
      if (write?.kind === 'schedule' && write.keep) this.lastKeeps.set(id, seq);
      const replaces = write?.kind === 'schedule' && !write.keep && write.maxWaitMs === undefined;
      if (replaces || write?.kind === 'reschedule') this.lastMoves.set(id, { row, due: write.due });
    }
  }

  /**
   * A row that will be cancelled is sent as that cancel, and one that will be postponed gets that time.
   * The later row still applies, so the outcome is the same.
   */
  readonly revise = (row: Row): Row => {
    const { write, id, seq } = row;
    const cancel = (): Row => ({ ...row, write: { kind: 'cancel', id } });
    if (write?.kind === 'cancel' || write?.kind === 'cancelAll') return row;
    if ((this.lastCancels.get(id) ?? 0) > seq) return cancel();
    if (!write) return row;
    // With a `keep`, the id's group depends on whether it has a message by then.
    const isKept = (write.kind === 'schedule' && write.keep) || (this.lastKeeps.get(id) ?? 0) > seq;
    const setsGroup = write.kind !== 'reschedule' && !isKept;
    const isSwept = this.sweeps.some(
      ({ seq: at, selection }) =>
        at > seq && (setsGroup || selection.group === undefined) && isSelected(selection, write),
    );
    if (isSwept) return cancel();

    const move = this.lastMoves.get(id);
    if (write.kind === 'repeat' || !move || move.row.seq <= seq) return row;
    if (this.dueAt(move.row, move.due) <= this.dueAt(row, write.due)) return row;
    const { kind, ms } = move.due;
    const due = {
      kind,
      ms: kind === 'at' ? ms : Math.ceil(ms + move.row.calledAtMs - row.calledAtMs),
    };
    return {
      ...row,
      write: { ...write, due, ...(write.kind === 'schedule' && { maxWaitMs: undefined }) },
    };
  };
}

/**
 * Gathers rows into steps of one kind. The rows of an id keep their order, and so do those of a kind.
 * A series goes alone, and so does a `cancelAll`, which nothing passes.
 */
export function intoSteps(rows: readonly ReadyRow[]): ReadyRow[][] {
  const steps: { at: number; rows: ReadyRow[]; bytes: number }[] = [];
  const lastOfKind = new Map<string, (typeof steps)[number]>();
  const lastOfId = new Map<string, number>();
  for (const row of rows) {
    const { bytes } = row;
    const { kind } = row.write;
    let step = lastOfKind.get(kind);
    const hasRoom = step && step.rows.length < STEP.rows && step.bytes + bytes <= STEP.bytes;
    if (!step || !hasRoom || step.at < (lastOfId.get(row.id) ?? 0)) {
      steps.push((step = { at: steps.length, rows: [], bytes: 0 }));
      if (kind === 'cancelAll') lastOfKind.clear();
      else if (kind !== 'repeat') lastOfKind.set(kind, step);
    }
    step.rows.push(row);
    step.bytes += bytes;
    lastOfId.set(row.id, step.at);
  }
  return steps.map((step) => step.rows);
}
