import { inspect } from 'node:util';
import { LazyModuleLoader } from '@nestjs/core';
import { DelayQueueModule, DelayQueueService } from 'nestjs-delay-queue';
import { DelayQueueOutbox, DelayQueueOutboxModule } from 'nestjs-delay-queue/outbox';
import pg from 'pg';
import { bootApp, startApp } from '../support/app.js';
import { moduleOf } from '../support/decorate.mjs';
import { freePort } from '../support/ports.mjs';
import { rejection, TOPIC } from '../support/scripted.js';
import { usePostgres } from '../support/use-postgres.js';
import { until } from '../support/waiting.js';
import { expectToRelay, MEMORY } from './support/relays.js';

const postgres = usePostgres();
const start = (outbox?) => postgres.startApp(MEMORY, [], { outbox });

describe('the options', () => {
  const onMysql = (mysql) => ({ postgres: undefined, mysql });

  it.each([
    [{ postgres: undefined }, 'environment variable'],
    [{ postgres: ' ' }, 'environment variable'],
    [{ postgres: '"postgres://u:hunter2@ADDRESS/db"' }, 'without quotes'],
    [{ postgres: 'postgres://ADDRESS#hunter2x@ADDRESS/db' }, 'Percent-encode'],
    [{ postgres: 'postgres://ADDRESS/hunter2@ADDRESS/db' }, 'Percent-encode'],
    [{ postgres: 'postgres://ADDRESS?hunter2@ADDRESS/db' }, 'Percent-encode'],
    [{ postgres: 'mysql://u:hunter2@ADDRESS/db' }, 'postgres://'],
    [{ postgres: { url: 'postgres://u:hunter2@ADDRESS/db' } }, 'connectionString'],
    [{ postgres: new pg.Pool({ password: 'hunter2' }) }, 'no pool or client'],
    [{ postgres: { connectionString: undefined, ssl: true } }, 'environment variable'],
    [{ postgres: { username: 'u', password: 'hunter2' } }, 'host, user, password'],
    [{ postgres: Promise.resolve('hunter2') }, 'must be a URL'],
    [{ mysql: 'mysql://u:hunter2@ADDRESS/db' }, '`mysql`'],
    [onMysql(' '), 'environment variable'],
    [onMysql('"mysql://u:hunter2@ADDRESS/db"'), 'without quotes'],
    [onMysql('mysql://ADDRESS#hunter2x@ADDRESS/db'), 'Percent-encode'],
    [onMysql('postgres://u:hunter2@ADDRESS/db'), 'mysql://'],
    [onMysql(Promise.resolve('hunter2')), 'must be a URL'],
    [{ table: '' }, '`table`'],
    [{ table: 'a.b.c' }, 'schema.table'],
    [{ table: 'x'.repeat(56) }, '55 bytes'],
    [{ relay: 'false' }, '`relay`'],
    [{ notify: 0 }, '`notify`'],
    [{ createTable: null }, '`createTable`'],
    [{ recheck: 5 }, '`recheck`'],
    [{ tabel: 'x' }, 'tabel'],
  ])('are checked at boot (%#)', async (options, cause) => {
    const address = `127.0.0.1:${postgres.server.port}`;
    for (const key of ['postgres', 'mysql']) {
      if (typeof options[key] === 'string')
        options[key] = options[key].replaceAll('ADDRESS', address);
    }
    const error = await rejection(start(options));
    expect(error).toMatchObject({
      code: 'INVALID_ARGUMENT',
      message: expect.stringContaining(cause),
    });
    expect(inspect(error)).not.toContain('hunter2');
  });

  it('may be a URL as people write it, or those of a client or a pool', async () => {
    const { url, port } = postgres.server;
    const fields = { host: '127.0.0.1', port, user: 'postgres' };
    const forms = [
      ` ${url.replace('postgres:', 'postgresql:')}?schema=public&application_name=a@b\n`,
      new URL(url),
      fields,
      new pg.Pool(fields).options,
    ];
    for (const form of forms) {
      const app = await start({ postgres: form });
      await expectToRelay(postgres, app);
      await app.close();
    }
  });

  it.each(['postgres', 'mysql'])(
    'that lead to no %s fail the boot, with the address and no password',
    async (dialect) => {
      const port = await freePort();
      const error = await rejection(
        start({ postgres: undefined, [dialect]: `${dialect}://u:hunter2@127.0.0.1:${port}/db` }),
      );
      const message = expect.stringContaining(`127.0.0.1:${port}`);
      expect(error).toMatchObject({ code: 'DATABASE_UNAVAILABLE', message });
      expect(inspect(error)).not.toContain('hunter2');
    },
  );

  it.each(['useFactory', 'useClass', 'useExisting'])('can come from %s', async (way) => {
    class Config {
      createDelayQueueOutboxOptions = async () => ({ postgres: postgres.server.url });
    }
    const source =
      way === 'useFactory' ? (config) => config.createDelayQueueOutboxOptions() : Config;
    const imports = [moduleOf({ providers: [Config], exports: [Config] })];
    const { app } = await bootApp({
      imports: [
        DelayQueueOutboxModule.forRootAsync({
          imports,
          inject: [Config],
          [way]: source,
          isGlobal: false,
        }),
        DelayQueueModule.forRoot({ ...MEMORY, isGlobal: false }),
      ],
    });
    await expectToRelay(postgres, {
      outbox: app.get(DelayQueueOutbox),
      queue: app.get(DelayQueueService),
    });
  });
});

describe('the module', () => {
  const outboxModule = (table?) =>
    DelayQueueOutboxModule.forRoot({ postgres: postgres.server.url, table });

  it.each([
    ['without the queue', () => ({ imports: [outboxModule()] }), 'found no queue'],
    [
      'twice',
      () => ({ imports: [DelayQueueModule.forRoot(MEMORY), outboxModule(), outboxModule('b')] }),
      'configured twice',
    ],
    ['by listing its service', () => ({ providers: [DelayQueueOutbox] }), 'Do not list'],
  ])('cannot be used %s', async (_, metadata, cause) => {
    expect((await rejection(bootApp(metadata()))).message).toContain(cause);
  });

  it('cannot be loaded lazily', async () => {
    const { app } = await startApp(MEMORY);
    const load = app.get(LazyModuleLoader).load(() => moduleOf({ imports: [outboxModule()] }));
    expect((await rejection(load)).message).toContain('loaded lazily');
  });

  it('refuses a client before its BEGIN and after its end, but not while that is on its way', async () => {
    const { outbox } = await start();
    const client = await postgres.pool.connect();
    const write = () => outbox.schedule(client, TOPIC, 1);
    const before = await rejection(write());
    await Promise.all([client.query('BEGIN'), write()]);
    await client.query('ROLLBACK');
    const after = await rejection(write()).finally(() => client.release());
    for (const { message } of [before, after]) expect(message).toContain('no open transaction');
  });

  it("is not misled by the app's type parsers", async () => {
    const oids = ['INT8', 'INT4', 'BOOL', 'BYTEA'].map((name) => pg.types.builtins[name]);
    const parsers = oids.map((oid) => pg.types.getTypeParser(oid));
    for (const oid of oids) pg.types.setTypeParser(oid, () => 'misread');
    await expectToRelay(postgres, await start()).finally(() =>
      oids.forEach((oid, at) => pg.types.setTypeParser(oid, parsers[at])),
    );
  });

  it('holds one connection, and after closing holds none and refuses calls', async () => {
    const connections = async () =>
      (
        await postgres.rows(
          "SELECT FROM pg_stat_activity WHERE application_name = 'nestjs-delay-queue'",
        )
      ).length;
    const { outbox, close } = await start();
    await until(async () => (await connections()) === 1);
    await close();
    await until(async () => (await connections()) === 0);
    const calls = [
      postgres.commit((tx) => outbox.cancel(tx, TOPIC, 1)),
      outbox.flush(),
      outbox.backlog(),
    ];
    for (const error of await Promise.all(calls.map(rejection)))
      expect(error.code).toBe('QUEUE_CLOSED');
  });

  it('refuses a list that is too large for one statement', async () => {
    const { outbox } = await start();
    const items = Array(210).fill({ payload: Buffer.alloc(1_000_000) });
    const error = await rejection(postgres.commit((tx) => outbox.scheduleMany(tx, TOPIC, items)));
    expect(error).toMatchObject({
      code: 'INVALID_ARGUMENT',
      message: expect.stringContaining('256 MiB'),
    });
  });
});
