import { hold, range, rejection } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { PAIRS, useApps } from './support.js';

const { redis, start } = useApps();

describe.each(PAIRS)('%s', (_title, one, other) => {
  let first, second;
  beforeEach(async () => {
    [first, second] = [(await start(one)).duplicates, (await start(other)).duplicates];
  });

  /** Starts a `once` in the second, and resolves when it listens for the end of the first's. */
  async function waitInSecond(id) {
    const result = second.once(id, () => 'second', { wait: '10s' });
    await until(async () => (await redis.client.pubsub('CHANNELS', 'dq:ended:*')).length > 0);
    return { result };
  }

  it('shares `isDuplicate` and `forget`, scope by scope', async () => {
    const scope = { scope: '微信' };
    expect(await first.isDuplicate('a', scope)).toBe(false);
    expect(await second.isDuplicate('a', scope)).toBe(true);
    expect(await second.isDuplicate('a')).toBe(false);
    expect(await second.forget('a', scope)).toBe(true);
    expect(await first.isDuplicate('a', scope)).toBe(false);
  });

  it('gives each id one winner when both ask at once', async () => {
    const answers = await Promise.all(
      range(500).map((id) => Promise.all([first.isDuplicate(id), second.isDuplicate(id)])),
    );
    expect(answers.filter(([a, b]) => a === b)).toEqual([]);
  });

  it("gives the value of the first's `once` to the second, waiting or later", async () => {
    const value = { receipt: 7n, at: new Date(0) };
    const running = await hold(first, 'a');
    expect(await rejection(second.once('a', () => 'second', { wait: 0 }))).toBeInstanceOf(
      other.InFlightError,
    );
    const waiting = await waitInSecond('a');
    running.resolve(value);
    expect(await running.result).toEqual({ value, duplicate: false });
    expect(await waiting.result).toEqual({ value, duplicate: true });
    expect(await second.once('a', () => 'second')).toEqual({ value, duplicate: true });
  });

  it("lets the second take over when the first's `once` fails", async () => {
    const running = await hold(first, 'a');
    const waiting = await waitInSecond('a');
    running.reject(new Error('failed'));
    await expect(running.result).rejects.toThrow('failed');
    expect(await waiting.result).toEqual({ value: 'second', duplicate: false });
  });
});
