import * as today from 'nestjs-delay-queue';
import { LATER, NOW, TOPIC } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { RELEASED, useApps } from './support.js';

const { start, startConsumer, formatOf } = useApps();

describe.each(RELEASED)('beside a process of %s', (_, release) => {
  it('its handler counts as a consumer, and its work can be inspected', async () => {
    const { admin } = await start(today);
    const old = await startConsumer(release);
    expect(await admin.describe(TOPIC)).toMatchObject({ consumers: 1, canRemove: false });
    expect(await admin.removeTopic(TOPIC)).toBe('in-use');

    await old.queue.repeat(TOPIC, 1, { id: 'series', every: '1h' });
    await old.queue.schedule(TOPIC, 'x', { id: 'a', ...NOW });
    const call = await old.calls.next();
    expect(await admin.inspect(TOPIC, 'a')).toMatchObject({
      message: { state: 'running', payload: 'x' },
      running: { attempt: 1, isCancelled: false },
    });
    expect(await admin.findIds(TOPIC, { onlySeries: true })).toEqual({ ids: ['series'] });
    call.resolve();
    await old.close();
    await until(async () => (await admin.describe(TOPIC)).consumers === 0);
    expect(await formatOf()).toBe('1');
  });

  it('a removed topic comes back with its next message, although it had listed it before', async () => {
    const [{ admin }, old] = [await start(today), await start(release)];
    await old.queue.schedule(TOPIC, 1, { id: 'a', ...LATER });
    await old.queue.cancel(TOPIC, 'a');
    await old.admin.topics();
    expect(await admin.removeTopic(TOPIC)).toBe('removed');
    expect(await admin.topics()).toEqual([]);

    await old.queue.schedule(TOPIC, 1, LATER);
    await until(async () => (await admin.topics()).includes(TOPIC));
  });

  it('a topic that was removed in format 2 is open to it again, and its pause lists it', async () => {
    const [{ admin }, old] = [await start(today), await start(release)];
    await admin.limitGroup(TOPIC, 'g', { concurrency: 0 });
    expect(await admin.removeTopic(TOPIC)).toBe('removed');

    await old.admin.pause(TOPIC);
    await until(async () => (await admin.topics()).includes(TOPIC));
    expect(await admin.describe(TOPIC)).toMatchObject({ paused: true, hasGroups: false });
  });
});
