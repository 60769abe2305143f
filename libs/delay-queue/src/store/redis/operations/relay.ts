import type { RelayResult, RelayStep, Write } from '../../relayed.js';
import { Script } from '../connection/script.js';
import type { Operation, Request } from '../lanes/operation.js';
import * as lua from '../lua/bundle.generated.js';
import { encodeMessages, encodeMoves } from './producing.js';

const ENCODERS: Record<Write['kind'], (writes: never[]) => Request> = {
  schedule: encodeMessages,
  reschedule: encodeMoves,
  cancel: (writes: Write[]) => ({ args: writes.map(({ id }) => id) }),
};

type Values =
  | [kind: 'deposed']
  | [kind: 'unaware', mark: string, keys: string]
  | [kind: 'applied', isNewTopic: boolean, count: number];

export const relay: Operation<RelayStep, RelayResult, Values> = {
  script: new Script(lua.relay),
  // The script lets only one copy of a step through.
  effect: 'repeatable',
  awaitsReplicas: true,
  mayCreate: true,
  encode([step], { clock }) {
    const { source, epoch, mark, after, forgets, rows } = step!;
    const { kind } = rows[0]!.write;
    const { args, blob } = ENCODERS[kind](rows.map(({ write }) => write as never));
    const keys = rows.map(({ key }) => key);
    const here = rows.map((row) => Math.ceil(clock.toLatestServerMs(row.calledAtMs) * 1000));
    const there = rows.map((row) => row.calledAtUs);
    return { args: [kind, args, source, epoch, mark, after, forgets, keys, here, there], blob };
  },
  decode({ values, target }) {
    if (values[0] === 'deposed') return [{ kind: 'deposed' }];
    if (values[0] === 'unaware') {
      return [{ kind: 'unaware', mark: values[1], keys: values[2].split(' ') }];
    }
    if (values[1]) target.mayBeNew?.();
    return [{ kind: 'applied', count: values[2] }];
  },
};
