import { PayloadCodec } from '../../libs/delay-queue/src/values/payload.js';

it('does not pin a large buffer with the bytes of a small payload', () => {
  const codec = new PayloadCodec(1024 * 1024);
  const large = 'x'.repeat(500_000);
  const pinned = new Set();
  for (let n = 0; n < 20; n++) {
    pinned.add(codec.encode({ n }).buffer);
    for (let k = 0; k < 15; k++) codec.encode(large);
  }
  expect([...pinned].reduce((sum, { byteLength }) => sum + byteLength, 0)).toBeLessThan(1e6);
});

describe('a payload that has no end in sight', () => {
  const MAX_BYTES = 1024 * 1024;

  it('is refused after a few rounds of its cycle', () => {
    let rounds = 0;
    const order = {
      note: 'x'.repeat(100_000),
      get customer() {
        rounds++;
        return { orders: [order] };
      },
    };

    expect(() => new PayloadCodec(MAX_BYTES).encode(order)).toThrow(/cycle/);
    expect(rounds).toBeLessThan(200);
  });

  it('is refused if its shared parts double at each of 40 levels', () => {
    let tree = {};
    for (let level = 0; level < 40; level++) tree = { left: tree, right: tree };

    expect(() => new PayloadCodec(MAX_BYTES).encode(tree)).toThrow(/maxPayloadBytes/);
  });

  it('does not count against the payloads that follow it', () => {
    const codec = new PayloadCodec(MAX_BYTES);
    const rows = (count) => Array.from({ length: count }, () => ({ text: 'x'.repeat(1000) }));
    const fitting = rows(1000);
    for (let round = 0; round < 3; round++) {
      expect(() => codec.encode(rows(50_000))).toThrow(/far more/);
      for (let n = 0; n < 20; n++) {
        expect(codec.decode({ bytes: codec.encode(fitting) })).toHaveLength(1000);
      }
    }
  });
});
