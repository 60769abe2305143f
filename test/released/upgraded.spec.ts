import * as today from 'nestjs-delay-queue';
import { takeDump } from '../format/dump.mjs';
import { LATER, NOW, range, TOPIC } from '../support/scripted.js';
import { deferred, until } from '../support/waiting.js';
import { handlerProvider, RELEASED, useApps } from './support.js';

const { redis, start, startConsumer, formatOf } = useApps();

const UPGRADE = { upgradeFormat: true };
const upgrade = ({ queue }) => queue.schedule(TOPIC, 1, { id: 'new', group: 'shop', ...LATER });

/** Resolves to the most that one script did during `work`: its commands, and their arguments. */
async function largestScript(work) {
  const monitor = await redis.monitor();
  const [most, ended] = [{ commands: 0, words: 0 }, deferred()];
  let commands, words;
  monitor.on('monitor', (_time, args, source) => {
    if (args[0] === 'echo') ended.resolve();
    if (source !== 'lua') return void (commands = words = 0);
    most.commands = Math.max(most.commands, ++commands);
    most.words = Math.max(most.words, (words += args.length));
  });
  try {
    await work();
    await Promise.all([redis.client.echo('end'), ended.promise]);
    return most;
  } finally {
    monitor.disconnect();
  }
}

describe.each(RELEASED)('a topic of %s that has moved to format 2', (_name, release) => {
  async function fillBacklog(size) {
    const { queue } = await start(release);
    const items = range(size).map((payload) => ({ id: `m${payload}`, payload, ...NOW }));
    await queue.scheduleMany(TOPIC, items);
  }

  it('serves its backlog in order, and a new group after one turn', async () => {
    await fillBacklog(20_000);
    const { queue } = await start(today, UPGRADE);
    await queue.schedule(TOPIC, 'grouped', { group: 'shop', ...NOW });
    // The upgrade has moved nothing.
    expect(await redis.client.zcard(`dq:{${TOPIC}}:due`)).toBe(20_000);

    const seen = [];
    const provider = handlerProvider(today, (payload) => seen.push(payload), { concurrency: 100 });
    await start(today, {}, [provider]);
    await until(async () => (await redis.client.keys(`*{${TOPIC}}*`)).length === 1);
    expect(seen.slice(0, 2)).toContain('grouped');
    expect(seen.filter((payload) => payload !== 'grouped')).toEqual(range(20_000));
  });

  it('does no more in one script for a backlog that is eight times as large', async () => {
    const serve = async (size) => {
      await fillBacklog(size);
      return largestScript(async () => {
        const options = { concurrency: 50, perGroup: { concurrency: 50 } };
        const app = await start(today, UPGRADE, [handlerProvider(today, () => {}, options)]);
        await until(async () => (await redis.client.keys(`*{${TOPIC}}*`)).length === 1);
        await app.close();
      });
    };
    const small = await serve(500);
    await redis.client.flushall();
    const large = await serve(4000);
    expect(small.commands).toBeGreaterThan(5);
    // How many acks ride on a claim varies.
    expect(large.commands).toBeLessThan(2 * small.commands);
    expect(large.words).toBeLessThan(2 * small.words);
  });

  it("refuses each of the release's calls, and none changes anything", async () => {
    const { queue, admin } = await start(release);
    await queue.schedule(TOPIC, 1, { id: 'a', ...NOW });
    await upgrade(await start(today, UPGRADE));
    const before = await takeDump(redis.client);
    for (const call of [
      () => queue.schedule(TOPIC, 2, NOW),
      () => queue.scheduleMany(TOPIC, [{ payload: 2, ...NOW }]),
      () => queue.repeat(TOPIC, 2, { id: 's', every: '1h' }),
      () => queue.reschedule(TOPIC, 'a', LATER),
      () => queue.cancel(TOPIC, 'a'),
      () => queue.get(TOPIC, 'a'),
      () => queue.take(TOPIC, { wait: 0 }),
      () => admin.counts(TOPIC),
      () => admin.list(TOPIC, { state: 'pending' }),
      () => admin.pause(TOPIC),
      () => admin.replayAll(TOPIC),
      () => admin.purge(TOPIC, { state: 'pending' }),
    ]) {
      await expect(call()).rejects.toThrow(release.UnsupportedFormatError);
    }
    expect(await takeDump(redis.client)).toEqual(before);
  });

  it('gets back what the release was running, whose ack is refused', async () => {
    const old = await startConsumer(release, { lease: 1500 });
    await old.queue.schedule(TOPIC, 'old', { id: 'a', ...NOW });
    const running = await old.calls.next();
    const app = await startConsumer(today, { perGroup: { concurrency: 1 } }, UPGRADE);
    await app.queue.schedule(TOPIC, 'behind', { id: 'b', ...NOW });
    running.resolve();

    // Until its lease has run out, the attempt fills the one slot of the messages with no group.
    const again = await app.calls.next();
    expect(again.message).toMatchObject({ id: 'a', payload: 'old', attempt: 1 });
    again.resolve();
    (await app.calls.next()).resolve();
    await until(async () => (await redis.client.keys(`*{${TOPIC}}*`)).length === 1);
    expect(old.calls.items).toHaveLength(1);
    await until(async () => (await old.admin.health()).status === 'down');
    expect((await old.admin.health()).reasons).toEqual([expect.stringMatching(/"orders".*format/)]);
  });

  it("carries on the release's retry, dead letter and series", async () => {
    const old = await startConsumer(release, { retry: ['1h'] });
    await old.queue.repeat(TOPIC, 's', { id: 's', every: '1h' });
    for (const [id, error] of [
      ['retrying', new Error('again')],
      ['dead', new release.NonRetryableError('never')],
    ]) {
      await old.queue.schedule(TOPIC, id, { id, ...NOW });
      (await old.calls.next()).reject(error);
    }
    await old.queue.drain();

    const app = await startConsumer(today, { perGroup: { ordered: true } }, UPGRADE);
    const { dueAt } = await app.queue.get(TOPIC, 's');
    await app.queue.reschedule(TOPIC, 'retrying', NOW);
    await app.admin.replay(TOPIC, 'dead');
    await app.queue.reschedule(TOPIC, 's', NOW);
    for (const [id, attempt] of [
      ['retrying', 2],
      ['dead', 1],
      ['s', 1],
    ]) {
      const { message, resolve } = await app.calls.next();
      expect(message).toMatchObject({ id, payload: id, attempt });
      resolve();
    }
    await app.reaches('s', 'pending');
    expect((await app.queue.get(TOPIC, 's')).dueAt).toEqual(dueAt);
  });

  it('gives a plain message the fields that the release gave it, as a format 1 topic does', async () => {
    async function fieldsFrom(library) {
      const { queue, admin, calls, close } = await startConsumer(library);
      const completed = deferred();
      queue.on('completed', completed.resolve);
      const scheduled = await queue.schedule(TOPIC, 1, { id: 'a', ...NOW });
      const { message, resolve } = await calls.next();
      const [listed] = await admin.list(TOPIC, { state: 'running' });
      const results = {
        scheduled,
        message,
        listed,
        got: await queue.get(TOPIC, 'a'),
        counts: await admin.counts(TOPIC),
      };
      resolve();
      results.completed = await completed.promise;
      await close();
      return Object.entries(results).map(([name, result]) => [name, Object.keys(result).sort()]);
    }
    const released = await fieldsFrom(release);
    expect(await fieldsFrom(today)).toEqual(released);
    await upgrade(await start(today, UPGRADE));
    expect(await formatOf()).toBe('2');
    expect(await fieldsFrom(today)).toEqual(released);
  });
});
