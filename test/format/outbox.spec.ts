// The tables and rows here stand for what users already have. They are never written again.
import { usePostgres } from '../support/use-postgres.js';
import { useRedis } from '../support/use-redis.js';

const redis = useRedis();
const postgres = usePostgres();

const STORED = String.raw`
CREATE TABLE delay_queue_outbox (
  seq bigint GENERATED ALWAYS AS IDENTITY, called_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  prefix text NOT NULL, topic text NOT NULL, kind text NOT NULL, id text NOT NULL,
  options text NOT NULL, payload bytea, refusal text, PRIMARY KEY (prefix, seq));
CREATE INDEX delay_queue_outbox_refused ON delay_queue_outbox (prefix, topic, id, seq) WHERE refusal IS NOT NULL;
CREATE TABLE delay_queue_outbox_relay (
  prefix text PRIMARY KEY, source text NOT NULL, epoch bigint NOT NULL, held_until timestamptz NOT NULL, backend integer);
INSERT INTO delay_queue_outbox_relay VALUES ('dq', 'Src0', 1577836800000, '2020-01-01Z', NULL);
INSERT INTO delay_queue_outbox (called_at, prefix, topic, kind, id, options, payload, refusal)
SELECT '2020-01-01 00:00:00.000123Z', 'dq', 't', * FROM (VALUES
  ('schedule', 'applied', '{"due":{"kind":"delay","ms":0}}', NULL::bytea, NULL),
  ('schedule', 'a\\b\0', '{"due":{"kind":"delay","ms":60000},"headers":{"context":"{\"tenant\":\"x\"}"}}', '\xa178', NULL),
  ('schedule', 'placed', '{"due":{"kind":"at","ms":4102444800000},"placement":{"group":"g","priority":1}}', '\x01', 'OOM'),
  ('schedule', 'placed', '{"due":{"kind":"delay","ms":0},"keep":true}', '\x02', 'An earlier row on its id was refused.'),
  ('schedule', 'capped', '{"due":{"kind":"delay","ms":1000},"maxWaitMs":2000}', NULL, NULL),
  ('schedule', 'capped', '{"due":{"kind":"delay","ms":5000},"maxWaitMs":5000}', NULL, NULL),
  ('reschedule', 'moved', '{"due":{"kind":"delay","ms":3000}}', NULL, NULL),
  ('cancel', 'cancelled', '{}', NULL, NULL)
) AS stored`;

it("relays the outbox's stored rows, but for one that Redis remembers", async () => {
  await postgres.rows(STORED);
  const writer = await postgres.startApp(redis.options(), [], { outbox: { relay: false } });
  await writer.queue.scheduleMany(
    't',
    ['moved', 'cancelled'].map((id) => ({ id, delay: '1h' })),
  );
  const memory = '1577836800000 Mark0 1577836800000123 1577836800000123 1.800000123';
  await redis.client.hset('dq:{t}:meta', 'relay:Src0', memory);

  const context = { capture: () => undefined, run: (_, next) => next() };
  const app = await postgres.startApp(redis.options({ context }), [], {
    outbox: { createTable: false },
  });
  await app.outbox.flush();

  const found = await app.admin.list('t', { state: 'pending' });
  const secondsIn = (date) => Math.round((date - Date.UTC(2020, 0, 1)) / 1000);
  expect(
    found.slice(0, 3).map(({ id, payload, dueAt }) => [id, payload, secondsIn(dueAt)]),
  ).toEqual([
    ['capped', undefined, 2],
    ['moved', undefined, 3],
    ['a\\b\0', 'x', 60],
  ]);
  const dueAt = new Date('2100-01-01T00:00Z');
  expect(found.slice(3)).toMatchObject([
    { id: 'placed', payload: 1, group: 'g', priority: 1, dueAt },
  ]);
  const taken = [await app.queue.take('t'), await app.queue.take('t'), await app.queue.take('t')];
  expect(taken[2].context).toEqual({ tenant: 'x' });
  await Promise.all(taken.map((message) => message.ack()));
});
