import { range } from '../../../support/scripted.js';
import { starter } from '../support.js';
import { INVALID, LATER } from './support.js';

const encoded = (text) => Buffer.from(text, 'latin1').toString('base64url');
const CURSORS = [
  ...['', ' ', '%', '=', 'nonsense', '😀', 0, null, {}],
  ...['h', 'h-1', 'h1x', 'h1\n', `h${'9'.repeat(20)}`, 'rother\xff0a', 'x'].map(encoded),
  `${encoded('h0')}=`,
];
const BOUNDS = [undefined, 0, [1, 1], [2, 1], [0.5], [NaN], [Infinity], [2 ** 53], range(101)];
const PAGES = [undefined, {}, { state: 'due' }, { state: 'dead', limit: 1001 }];
const SEARCHES = [{ group: undefined }, { group: '' }, { idPrefix: '\uD800' }, { prefix: 'a' }];
const TIMES = [new Date(NaN), null, 'yesterday', 1_700_000_000];

/** Each a method's name, then its arguments. */
const BAD_CALLS = [
  ...['describe', 'findIds', 'listGroups', 'removeTopic'].flatMap((name) =>
    [undefined, '', 'a b', '{t}'].map((topic) => [name, topic]),
  ),
  ...BOUNDS.map((bounds) => ['timeline', 't', bounds]),
  ...PAGES.map((page) => ['listIds', 't', page]),
  ...[undefined, '', 1.5, '\uD800', 'x'.repeat(513)].flatMap((id) => [
    ['inspect', 't', id],
    ['group', 't', id],
  ]),
  ...[-1, 1.5, 'all'].map((maxPayloadBytes) => ['inspect', 't', 'a', { maxPayloadBytes }]),
  ['inspect', 't', 'a', { maxBytes: 1 }],
  ...[...SEARCHES, { onlySeries: 'yes' }].map((search) => ['findIds', 't', search]),
  ...CURSORS.flatMap((cursor) => [
    ['findIds', 't', { cursor }],
    ['findIds', 't', { cursor, group: 'g' }],
    ['listGroups', 't', { cursor }],
  ]),
  ...TIMES.flatMap((diedBy) => [
    ['replayAll', 't', { diedBy }],
    ['purge', 't', { state: 'dead', diedBy }],
  ]),
  ['replayAll', 't', new Date()],
  ['replayAll', 't', { diedBefore: new Date() }],
  ['purge', 't', { state: 'pending', diedBy: new Date() }],
];

export function argumentsSuite(options) {
  it('bad arguments and cursors are refused, and change nothing', async () => {
    const { queue, admin } = await starter(options)();
    await queue.schedule('t', 1, { group: 'g', ...LATER });
    for (const call of BAD_CALLS) {
      const [name, ...args] = call;
      const outcome = await admin[name](...args).catch((error) => error);
      expect({ call, name: outcome?.name }).toEqual({ call, ...INVALID });
    }
    expect(await admin.counts('t')).toMatchObject({ pending: 1 });
  });
}
