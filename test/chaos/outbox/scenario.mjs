import { trueNow } from '../history.mjs';
import { insist, Stage, waitForZero } from '../stage.mjs';
import { DATABASES } from './databases.mjs';
import { OUTBOX_FAULTS } from './faults.mjs';
import { FAR_MS, TABLES, TOPICS } from './plan.mjs';
import { Sender } from './sender.mjs';

/** Each of them may be the relay. */
const ROLES = ['producer', 'producer', 'consumer', 'consumer'];

/** One run of the outbox: transactions and faults, then calm, then a record of both servers. */
export class OutboxScenario extends Stage {
  faults = OUTBOX_FAULTS;
  /** The place, whichever worker holds it. */
  #relay = { name: 'relay' };
  #sender = new Sender(this);
  #dialect = DATABASES[this.goals.database];

  async boot() {
    const kind = this.goals.database;
    this.database = Object.assign(await this.#dialect.start(), { name: 'database', kind });
    for (const [table, columns] of Object.entries(TABLES))
      await this.query(`CREATE TABLE ${table} (${columns})`);
    await this.start(ROLES, (role) => ({
      database: this.database,
      answered: (id) => this.#sender.hear(id),
      file: role === 'producer' ? 'outbox/producer.mjs' : undefined,
    }));
    await this.allReady(this.workers);
  }

  /** 0.2.0 has no `outbox.isDuplicate`. */
  async operate() {
    if (this.goals.build === 'current') await this.#sender.run();
  }

  async stop() {
    await super.stop();
    await this.database?.stop();
  }

  get targets() {
    return { ...super.targets, database: [this.database], relay: [this.#relay] };
  }

  async calm() {
    const { record } = this;
    const { outboxTable, awaitWriters } = this.#dialect;
    await this.allReady(this.withRole('producer'));
    await waitForZero(() => this.#sender.sendDue());
    await this.stopAll('producer');
    for (const table of Object.keys(TABLES)) await this.query(awaitWriters(table));
    await this.allReady(this.withRole('consumer'));
    const backlog = async () =>
      Number((await this.query(`SELECT count(*) AS count FROM ${outboxTable}`))[0].count);
    await waitForZero(backlog);
    for (const topic of TOPICS) await waitForZero(() => this.countUnfinished(topic));
    await this.stopAll('consumer');

    for (const row of await this.query(`SELECT topic, kind, id, refusal FROM ${outboxTable}`))
      void record({ is: 'row left', detail: Object.values(row).join(' ') });
    for (const { id, writes } of await this.query('SELECT id, writes FROM orders'))
      void record({ is: 'order', id, writes: writes.trim().split(' ').map(Number) });
    for (const { id } of await this.query('SELECT id FROM credits'))
      void record({ is: 'credit', id });
    for (const topic of TOPICS) {
      for (const state of ['pending', 'dead']) {
        for (const { id, payload } of await this.list(topic, state))
          void record({ is: 'kept', state, id, n: payload.n });
      }
    }
    await record({ is: 'calm' });
  }

  /** All but the timers that are due long after the run. */
  async countUnfinished(topic) {
    const { pending, running } = await insist(() => this.admin.counts(topic));
    const isFar = ({ dueAt }) => dueAt > trueNow() + FAR_MS / 10;
    const far = (await this.list(topic, 'pending')).filter(isFar);
    return pending + running - new Set(far.map(({ id }) => id)).size;
  }

  async list(topic, state) {
    const all = [];
    for (let page; !page || page.length > 0; all.push(...page))
      page = await insist(() => this.admin.list(topic, { state, offset: all.length, limit: 500 }));
    return all;
  }

  /** One statement on a connection of its own. */
  async query(text) {
    const pool = this.#dialect.openPool(this.database.url);
    try {
      const { rows, release } = await pool.connect();
      return await rows(text).finally(release);
    } finally {
      await pool.close();
    }
  }
}
