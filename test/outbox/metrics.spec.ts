import { DelayQueueTelemetryModule } from 'nestjs-delay-queue/opentelemetry';
import { startMetrics, stopTelemetry } from '../integrations/support/telemetry.js';
import { LATER, TOPIC } from '../support/scripted.js';
import { onEachDatabase } from './support/databases.js';
import { MEMORY } from './support/relays.js';

afterEach(stopTelemetry);

onEachDatabase((database) => {
  it('counts a message as sent when it is relayed, and never after a rollback', async () => {
    const scrape = await startMetrics();
    const sent = async () =>
      (await scrape()).value('messaging_client_sent_messages_total', `"${TOPIC}"`) ?? 0;
    const start = (outbox?) =>
      database.startApp(MEMORY, [], { outbox, imports: [DelayQueueTelemetryModule] });
    const { outbox } = await start({ relay: false });
    async function write(tx) {
      await outbox.schedule(tx, TOPIC, 1, LATER);
      await outbox.scheduleMany(tx, TOPIC, [LATER, LATER]);
      await outbox.reschedule(tx, TOPIC, 'other', LATER);
      await outbox.cancel(tx, TOPIC, 'other');
    }

    await database.rollBack(write);
    await database.commit(write);
    expect(await sent()).toBe(0);

    await (await start()).outbox.flush();
    expect(await sent()).toBe(3);
  });
});
