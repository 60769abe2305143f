import fc from 'fast-check';
import { ExpiringMap } from '../../libs/delay-queue/src/store/memory/expiring-map.js';
import { hashKey } from '../../libs/delay-queue/src/store/memory/hashed-key.js';
import { range } from '../support/scripted.js';

/** The same behaviour on a `Map`, which is in order of age. */
class Model {
  entries = new Map();

  get(name, nowMs) {
    const entry = this.entries.get(name);
    if (entry?.untilMs > nowMs) return entry.value;
    this.entries.delete(name);
    return undefined;
  }

  delete(name, nowMs) {
    return this.get(name, nowMs) !== undefined && this.entries.delete(name);
  }

  sweep(nowMs) {
    for (const name of this.entries.keys()) this.get(name, nowMs);
  }

  dropOldest() {
    this.entries.delete(this.entries.keys().next().value);
  }
}

// Scopes and ids that read alike once they are joined.
const SCOPES = ['', 'a', 'a b'];
const IDS = ['', ' ', 'b', 'b c', 'c', '订单😀', ...range(300).map(String)];

const step = fc.record({
  op: fc.constantFrom('add', 'add', 'add', 'delete', 'evict', 'sweep', 'wait'),
  scope: fc.constantFrom(...SCOPES),
  from: fc.oneof(fc.nat(6), fc.nat(IDS.length - 1)),
  count: fc.oneof(fc.constant(1), fc.integer({ min: 1, max: 150 })),
  ttlMs: fc.constantFrom(1, 2, 1000),
  value: fc.constantFrom('x', 'x', 'y'),
});

function play(steps, keyOf) {
  const map = new ExpiringMap();
  const model = new Model();
  let nowMs = 0;
  const answers = { map: [], model: [] };
  const ask = (op, scope, id) => {
    answers.map.push(map[op](keyOf(scope, id), nowMs));
    answers.model.push(model[op](`${scope}|${id}`, nowMs));
    return answers.model.at(-1);
  };
  for (const { op, scope, from, count, ttlMs, value } of steps) {
    if (op === 'wait') nowMs++;
    if (op === 'sweep') for (const one of [map, model]) one.sweep(nowMs);
    for (const id of IDS.slice(from, from + count)) {
      if (op === 'delete') ask('delete', scope, id);
      if (op === 'evict' && map.size > 0) for (const one of [map, model]) one.dropOldest();
      if (op === 'add' && !ask('get', scope, id)) {
        map.add(keyOf(scope, id), value, nowMs + ttlMs);
        model.entries.set(`${scope}|${id}`, { value, untilMs: nowMs + ttlMs });
      }
    }
    expect(map.size).toBe(model.entries.size);
  }
  for (const scope of SCOPES) for (const id of IDS) ask('get', scope, id);
  expect(answers.map).toEqual(answers.model);
}

const scenarios = fc.array(step, { maxLength: 60, size: 'max' });

it.each([
  ['the real hash', hashKey],
  // Small and negative ones, so that probes also run over the end of the table.
  ['hashes that collide', (scope, id) => ({ scope, id, hash: (Number(id) % 9) - 4 || -1 })],
])('ExpiringMap answers as a Map does, with %s', (_, keyOf) => {
  fc.assert(fc.property(scenarios, (steps) => play(steps, keyOf)));
});

it('ExpiringMap keeps an old entry when its 32-bit numbers go round', () => {
  const map = new ExpiringMap();
  const keys = range(5).map((n) => hashKey('', `${n}`));
  for (const [n, lastNumber] of [0, 2 ** 31 - 2, 2 ** 31 - 1, -1, 0].entries()) {
    map.lastNumber = lastNumber;
    map.add(keys[n], n, 1000);
  }
  expect(keys.map((key) => map.get(key, 0))).toEqual([0, 1, 2, 3, 4]);
});
