import type { CancelWrite, RelayResult, RelayStep, SeriesWrite, Write } from '../../relayed.js';
import { seriesMessage, START_GRACE_MS } from '../../series-message.js';
import { Script } from '../connection/script.js';
import type { Operation, Request } from '../lanes/operation.js';
import * as lua from '../lua/bundle.generated.js';
import { encodeDue, encodeMessages, encodeMoves, encodeSeries } from './producing.js';
import { joinRecords } from './record.js';

/** With no request, the step has nothing to apply. `calledAtMs` is the first row's, on Redis's clock. */
const ENCODERS: Record<
  Write['kind'],
  (writes: never[], calledAtMs: number) => Request | undefined
> = {
  schedule: encodeMessages,
  reschedule: encodeMoves,
  cancel(writes: CancelWrite[]) {
    const { blob, sizes } = joinRecords(writes.map(({ unsent }) => ({ bytes: unsent?.bytes })));
    const unsent = writes.map((one) =>
      one.unsent ? [encodeDue(one.unsent.due), one.unsent.group ?? '', !!one.sparesLive] : false,
    );
    return { args: [writes.map(({ id }) => id), unsent, sizes], blob };
  },
  cancelAll: () => undefined,
  repeat([series]: SeriesWrite[], calledAtMs) {
    const { id, rule, body, placement } = series!;
    return encodeSeries(seriesMessage(id, rule, body, calledAtMs, START_GRACE_MS), placement);
  },
};

type Values =
  | [kind: 'deposed']
  | [kind: 'unaware', mark: string, keys: string]
  | [kind: 'applied', isNewTopic: boolean, count: number];

export const relay: Operation<RelayStep, RelayResult, Values> = {
  script: new Script(lua.relay),
  // The script lets only one copy of a marked step through, and the others can be repeated.
  effect: 'repeatable',
  mayCreate: true,
  encode([step], { clock }) {
    const { source, epoch, mark = false, after, forgets = false, rows } = step!;
    const keys = rows.map(({ key }) => key);
    const here = rows.map((row) => Math.ceil(clock.toLatestServerMs(row.calledAtMs) * 1000));
    const there = rows.map((row) => row.calledAtUs);
    const kind = rows[0]?.write.kind;
    const writes = rows.map(({ write }) => write as never);
    const request = kind && ENCODERS[kind](writes, Math.floor(here[0]! / 1000));
    const work = request ? [kind, request.args] : [false, false];
    const args = [...work, source, epoch, mark, after, forgets, keys, here, there];
    return { args, blob: request?.blob };
  },
  decode({ values, target }) {
    if (values[0] === 'deposed') return [{ kind: 'deposed' }];
    if (values[0] === 'unaware') {
      return [{ kind: 'unaware', mark: values[1], keys: values[2].split(' ').filter(Boolean) }];
    }
    if (values[1]) target.mayBeNew?.();
    return [{ kind: 'applied', count: values[2] }];
  },
};

export const confirmRelayed: typeof relay = { ...relay, awaitsReplicas: true };
