import fc from 'fast-check';
import { nameOf } from '../../libs/delay-queue/src/store/duplicate-store.js';

const LONG_MS = 3_600_000;
const key = fc.constantFrom('a', 'b', '1:x:订单');
const isStale = fc.constantFrom(false, false, true);
const call = fc.oneof(
  fc.record({ op: fc.constantFrom('mark', 'mark', 'forget'), key }),
  fc.record({ op: fc.constant('begin'), key }),
  fc.record({ op: fc.constant('end'), key, isStale, value: fc.constantFrom('none', 'void', 'x') }),
);

export const duplicateScenarios = fc.array(
  fc.oneof(
    {
      weight: 6,
      arbitrary: fc.array(call, { minLength: 1, maxLength: 8 }).map((calls) => ({ calls })),
    },
    {
      weight: 1,
      arbitrary: fc.array(call, { maxLength: 200, size: 'max' }).map((calls) => ({ calls })),
    },
    {
      weight: 2,
      arbitrary: fc
        .record({ op: fc.constant('renew'), key, isStale })
        .map((one) => ({ calls: [one] })),
    },
    // What this call writes lasts a millisecond, and has expired by the next step.
    { weight: 2, arbitrary: call.map((one) => ({ calls: [one], isBrief: true })) },
  ),
  { maxLength: 30, size: 'max' },
);

/** Each key's mark, and its run: `{ token }` while it runs, then `{ value }`. */
class DuplicateModel {
  marks = new Set();
  runs = new Map();

  mark({ key }, isBrief) {
    const wasMarked = this.marks.has(key);
    if (!isBrief) this.marks.add(key);
    return wasMarked;
  }

  forget({ key }) {
    return [this.marks.delete(key), this.runs.delete(key)].includes(true);
  }

  begin({ key, token }, isBrief) {
    const run = this.runs.get(key);
    if (run) return run.token ? 'running' : `done ${run.value}`;
    if (!isBrief) this.runs.set(key, { token });
    return 'started';
  }

  renew({ key, token }) {
    return this.runs.get(key)?.token === token;
  }

  end({ key, token, value }, isBrief) {
    if (this.runs.get(key)?.token !== token) return;
    if (value === 'none' || isBrief) this.runs.delete(key);
    else this.runs.set(key, { value });
  }
}

async function send(store, scope, { op, key: id, token, value }, ms) {
  const key = nameOf(scope, id);
  if (op === 'mark' || op === 'forget') return store[op](key, ms);
  if (op === 'renew') return store.renew(key, token, ms);
  if (op === 'end') {
    const body = { bytes: value === 'void' ? undefined : Buffer.from(value) };
    return store.end(key, token, value === 'none' ? undefined : { body, ttlMs: ms });
  }
  const { kind, body } = await store.begin(key, token, ms);
  return body ? `${kind} ${body.bytes ?? 'void'}` : kind;
}

export async function playDuplicates(store, scope, steps) {
  const model = new DuplicateModel();
  let tokens = 0;
  for (const { calls, isBrief } of steps) {
    const sent = [];
    const expected = [];
    for (const call of calls) {
      const owner = !call.isStale && model.runs.get(call.key)?.token;
      const token = call.op === 'begin' ? `run${++tokens}` : owner || `run${tokens - 1}`;
      sent.push(send(store.backend.duplicates, scope, { ...call, token }, isBrief ? 1 : LONG_MS));
      expected.push(model[call.op]({ ...call, token }, isBrief));
    }
    expect(await Promise.all(sent)).toEqual(expected);
    if (isBrief) await store.pass(3);
  }
}
