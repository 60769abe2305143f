import { jest } from '@jest/globals';
import { DelayQueueTester, withTestQueue } from 'nestjs-delay-queue/testing';
import { DataSource, EntitySchema } from 'typeorm';
import { bootApp } from '../support/app.js';
import { moduleOf } from '../support/decorate.mjs';
import { usePostgres } from '../support/use-postgres.js';
import { examplesOf, loadExample } from './load-example.js';

// These packages are CommonJS, and before Node 24 jest cannot `require` Nest 12 for them.
for (const path of [
  'common',
  'core',
  'core/injector/injector',
  'core/errors/exceptions/unknown-dependencies.exception',
]) {
  const loaded = await import(`@nestjs/${path}`);
  jest.doMock(`@nestjs/${path}`, () => loaded);
}
const { ClsModule } = await import('nestjs-cls');
const { ClsPluginTransactional } = await import('@nestjs-cls/transactional');
const { TransactionalAdapterTypeOrm } = await import('@nestjs-cls/transactional-adapter-typeorm');

const postgres = usePostgres();
const examples = examplesOf('recipes/outbox');
const Order = new EntitySchema({
  name: 'order',
  columns: { id: { type: Number, primary: true, generated: true }, status: { type: String } },
});
const Account = new EntitySchema({
  name: 'account',
  columns: { id: { type: String, primary: true }, balance: { type: Number } },
});

let db;
beforeEach(async () => {
  const { url } = postgres.server;
  jest.replaceProperty(process, 'env', { ...process.env, DATABASE_URL: url });
  db = new DataSource({ type: 'postgres', url, entities: [Order, Account], synchronize: true });
  await db.initialize();
});
afterEach(() => db.destroy());

/** Boots the first example, with more providers. */
async function boot(...providers) {
  const { imports, Orders } = await loadExample(examples[0].source, { Order });
  const database = moduleOf({
    providers: [{ provide: DataSource, useValue: db }],
    exports: [DataSource],
  });
  const adapter = new TransactionalAdapterTypeOrm({ dataSourceToken: DataSource });
  const plugins = [new ClsPluginTransactional({ imports: [database], adapter })];
  const { app } = await bootApp(
    {
      imports: [...imports, database, ClsModule.forRoot({ plugins })],
      providers: [Orders, ...providers],
    },
    { override: (builder) => withTestQueue(builder, { patience: '20s' }) },
  );
  return { app, orders: app.get(Orders), tester: app.get(DelayQueueTester) };
}

const statuses = async () =>
  (await db.manager.find(Order, { order: { id: 'ASC' } })).map(({ status }) => status);

describe('docs/recipes/outbox.md', () => {
  it('has one example for each check', () => {
    expect(examples.map(({ heading }) => heading)).toEqual([
      'With TypeORM',
      'Handling an event exactly once',
      'With `@nestjs-cls/transactional`',
    ]);
  });

  it('expires an unpaid order, and not a paid one', async () => {
    const { orders, tester } = await boot();
    const [paid, unpaid] = [await orders.place(), await orders.place()];
    expect(await orders.pay(paid)).toBe(true);
    expect(await tester.pending('order.expire')).toMatchObject([{ id: String(unpaid) }]);
    await tester.advance('30m');
    expect(await statuses()).toEqual(['paid', 'expired']);
    expect(await orders.pay(unpaid)).toBe(false);
  });

  it('credits each event once', async () => {
    const { Payments } = await loadExample(examples[1].source, { Account });
    const { app } = await boot(Payments);
    await db.manager.save(Account, { id: 'a', balance: 0 });
    await Promise.all(['one', 'one', 'two'].map((id) => app.get(Payments).credit(id, 'a', 5)));
    expect(await db.manager.find(Account)).toEqual([{ id: 'a', balance: 10 }]);
  });

  it('joins the transaction of @Transactional', async () => {
    const { Checkout } = await loadExample(examples[2].source, { Order });
    const { app, tester } = await boot(Checkout);
    await app.get(Checkout).place();
    await tester.advance('30m');
    expect(await statuses()).toEqual(['expired']);
  });
});
