import type { Declared } from '../../declaration-store.js';
import * as lua from '../lua/bundle.generated.js';
import { toMs } from './replies.js';
import { single } from './single.js';

type ReadValues = Omit<Declared, 'series' | 'nowMs'> & {
  series: [shieldedId: string, by: string, exists: boolean][];
};

export const read = single<[], Declared, ReadValues>(
  lua.declarationsRead,
  'read',
  ({ values, nowUs }) => ({
    ...values,
    nowMs: toMs(nowUs),
    series: values.series.map(([id, by, exists]) => ({ id: id.slice(1), by, exists })),
  }),
);

export const write = single<
  [revision: string, declarations: string, settings: string, onDead: boolean, hasGroups: boolean],
  string | false
>(lua.declarationsWrite, 'repeatable');

export const endSeries = single<[id: string, by: string], boolean>(
  lua.declarationsEndSeries,
  'repeatable',
);
