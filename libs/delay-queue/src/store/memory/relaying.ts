import type { Due } from '../../values/due.js';
import type { CancelWrite, RelayResult, RelayStep } from '../relayed.js';
import { seriesMessage, START_GRACE_MS } from '../series-message.js';
import { isLive, viewOf } from './entry.js';
import type { MemoryTopic } from './memory-topic.js';
import { cancel, putSeries, reschedule, schedule } from './producing.js';

/** What a topic remembers of one outbox. `lua/relay.lua` keeps the same. */
export interface RelayMemory {
  readonly epoch: number;
  readonly mark: string;
  readonly keys: readonly string[];
  /** The latest call so far, and the last that committed behind a later one. */
  readonly calls: Record<'latest' | 'behind', Call>;
}

/** On the database's clock, and on the store's. */
interface Call {
  readonly calledAtUs: number;
  readonly atMs: number;
}

const NO_CALL: Call = { calledAtUs: 0, atMs: 0 };

/** A claim may have overtaken the row. If that is handed back or lost, the new time counts. */
function move(topic: MemoryTopic, id: string, due: Due, atMs: number, onlyPostpones: boolean) {
  const leastMs = onlyPostpones ? viewOf(topic.entries.get(id))?.dueAtMs : undefined;
  if (topic.timeOf(due, atMs).dueAtMs < (leastMs ?? 0)) return;
  if (reschedule(topic, id, due, atMs) !== 'running') return;
  const entry = topic.entries.get(id)!;
  entry.dueAtMs = topic.timeOfCall(due, entry.placement, atMs).dueAtMs;
}

function cancelRow(
  topic: MemoryTopic,
  { id, unsent, sparesLive }: CancelWrite,
  atMs: number,
): void {
  const wasLive = isLive(topic.entries.get(id));
  if (wasLive && sparesLive) return;
  cancel(topic, id);
  if (!unsent || wasLive) return;
  topic.tracking?.noteUnsent(id, topic.timeOf(unsent.due, atMs).dueAtMs, unsent);
}

export function relay(topic: MemoryTopic, step: RelayStep): RelayResult {
  const { source, epoch, mark, rows } = step;
  const known = topic.relays.get(source);
  if (known && known.epoch > epoch) return { kind: 'deposed' };
  if ((known?.mark ?? '') !== step.after) {
    return { kind: 'unaware', mark: known?.mark ?? '', keys: known?.keys ?? [] };
  }

  const nowMs = topic.clock.epochMs();
  const monotonicMs = topic.clock.monotonicMs();
  const calls = { latest: NO_CALL, behind: NO_CALL, ...known?.calls };
  for (const { write, calledAtMs, calledAtUs } of rows) {
    const which = calledAtUs >= calls.latest.calledAtUs ? 'latest' : 'behind';
    const last = calledAtUs >= calls[which].calledAtUs ? calls[which] : NO_CALL;
    const estimateMs = Math.ceil(nowMs - (monotonicMs - calledAtMs));
    const atMs = Math.min(nowMs, Math.max(estimateMs, last.atMs));
    calls[which] = { calledAtUs, atMs };

    if (write.kind === 'cancel') cancelRow(topic, write, atMs);
    else if (write.kind === 'reschedule') move(topic, write.id, write.due, atMs, !mark);
    else if (write.kind === 'repeat') {
      const message = seriesMessage(write.id, write.rule, write.body, atMs, START_GRACE_MS);
      if (message) putSeries(topic, { ...message, placement: write.placement }, nowMs);
    } else if (write.kind === 'schedule') {
      if (write.placement) topic.useGroups();
      schedule(topic, write, atMs);
    }
  }
  const keys = [...(known && !step.forgets ? known.keys : []), ...rows.map(({ key }) => key)];
  if (mark) topic.relays.set(source, { epoch, mark, keys, calls });
  return { kind: 'applied', count: rows.length };
}
