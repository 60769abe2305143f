// Decides what becomes of one topic's rows, and in what order. Nothing here touches a server.
import type { RelayedRow } from '../../../store/relayed.js';
import type { Due } from '../../../values/due.js';
import type { Row } from '../postgres/rows.js';

/** As for the queue's own calls, these keep a script well under 10 ms. */
const STEP = { rows: 128, bytes: 256 * 1024 };

const UNREADABLE = 'This release cannot read the row. Upgrade nestjs-delay-queue.';
export const HELD_UP = 'An earlier row on its id was refused.';

export type ReadyRow = Row & RelayedRow;

interface Sorting {
  /** To be applied, in this order on each id. */
  readonly ready: ReadyRow[];
  /** To be kept, with the reason. */
  readonly stuck: Map<Row, string>;
  /** To be removed unapplied, and the cancels that overrule them and any refused row before. */
  readonly discarded: Row[];
  readonly cancels: Row[];
}

/**
 * `rows` are in the order of `seq`. A cancel overrules each row before it on its id that was refused,
 * is stuck, or is due and so could start in the moment between the two.
 */
export function sortOut(rows: readonly Row[], isDue: (row: Row) => boolean): Sorting {
  const inHand = new Set(rows.map(({ seq }) => seq));
  const chains = new Map<string, { rows: Row[]; isStuck: boolean; clearedToSeq: number }>();
  const stuck = new Map<Row, string>();
  const discarded = new Set<Row>();
  const cancels: Row[] = [];
  const isOverruled = (row: Row) => stuck.has(row) || row.refusal !== null || isDue(row);
  for (const row of rows) {
    let chain = chains.get(row.id);
    if (!chain) chains.set(row.id, (chain = { rows: [], isStuck: false, clearedToSeq: 0 }));
    chain.isStuck ||=
      !row.write || (row.behindSeq > chain.clearedToSeq && !inHand.has(row.behindSeq));

    const overruled =
      row.write?.kind === 'cancel' ? withDependents(chain.rows.splice(0), isOverruled) : [];
    if (overruled.length > 0 || (row.write?.kind === 'cancel' && chain.isStuck)) {
      for (const earlier of overruled) {
        discarded.add(earlier);
        stuck.delete(earlier);
      }
      cancels.push(row);
      [chain.isStuck, chain.clearedToSeq] = [false, row.seq];
    }
    chain.rows.push(row);
    if (chain.isStuck) stuck.set(row, row.write ? HELD_UP : UNREADABLE);
  }
  const ready = rows.filter((row): row is ReadyRow => !stuck.has(row) && !discarded.has(row));
  return { ready: withFinalTimes(ready, isDue), stuck, discarded: [...discarded], cancels };
}

/**
 * The chosen rows of one id, and the later ones that build on them. Without its `schedule`, a
 * `reschedule` would move the message that was to be replaced.
 */
function withDependents(rows: readonly Row[], isChosen: (row: Row) => boolean): Row[] {
  let followsChosen = false;
  return rows.filter((row) => {
    const { write } = row;
    const buildsOnEarlier =
      write?.kind === 'reschedule' || (write?.kind === 'schedule' && write.keep);
    return (followsChosen = isChosen(row) || (followsChosen && buildsOnEarlier));
  });
}

/**
 * Gives a due row the time to which a later row moves its id, or it could start between the two. That
 * later row still applies, so the outcome is the same.
 */
function withFinalTimes(rows: ReadyRow[], isDue: (row: Row) => boolean): ReadyRow[] {
  const movers = new Map<string, { due: Due; calledAtMs: number }>();
  const moved = rows.toReversed().map((row) => {
    const { id, write, calledAtMs } = row;
    if (write.kind === 'cancel') return row;
    const mover = movers.get(id);
    if (mover && isDue(row)) {
      const { kind, ms } = mover.due;
      const due = { kind, ms: kind === 'at' ? ms : Math.ceil(ms + mover.calledAtMs - calledAtMs) };
      return { ...row, write: { ...write, due, maxWaitMs: undefined } };
    }
    const setsTime = write.kind === 'reschedule' || (!write.keep && write.maxWaitMs === undefined);
    if (!mover && setsTime && !isDue(row)) movers.set(id, { due: write.due, calledAtMs });
    return row;
  });
  return moved.reverse();
}

/** Gathers rows into steps of one kind. The rows of an id keep their order, and so do those of a kind. */
export function intoSteps(rows: readonly ReadyRow[]): ReadyRow[][] {
  const steps: { at: number; rows: ReadyRow[]; bytes: number }[] = [];
  const lastOfKind = new Map<string, (typeof steps)[number]>();
  const lastOfId = new Map<string, number>();
  for (const row of rows) {
    const { bytes } = row;
    let step = lastOfKind.get(row.write.kind);
    const hasRoom = step && step.rows.length < STEP.rows && step.bytes + bytes <= STEP.bytes;
    if (!step || !hasRoom || step.at < (lastOfId.get(row.id) ?? 0)) {
      steps.push((step = { at: steps.length, rows: [], bytes: 0 }));
      lastOfKind.set(row.write.kind, step);
    }
    step.rows.push(row);
    step.bytes += bytes;
    lastOfId.set(row.id, step.at);
  }
  return steps.map((step) => step.rows);
}
