import pg from 'pg';
import { startPostgres } from '../../support/postgres-server.mjs';
import { trueNow } from '../history.mjs';
import { insist, Stage, waitForZero } from '../stage.mjs';
import { OUTBOX_FAULTS } from './faults.mjs';
import { FAR_MS, ORDERS, TOPICS } from './plan.mjs';

/** Each of them may be the relay. */
const ROLES = ['producer', 'producer', 'consumer', 'consumer'];

/** One run of the outbox: transactions and faults, then calm, then a record of both servers. */
export class OutboxScenario extends Stage {
  faults = OUTBOX_FAULTS;
  /** The place, whichever worker holds it. */
  #relay = { name: 'relay' };

  async boot() {
    this.postgres = Object.assign(await startPostgres(), { name: 'postgres' });
    await this.query(ORDERS.create);
    await this.start(ROLES, (role) => ({
      postgresPort: this.postgres.port,
      file: role === 'producer' ? 'outbox/producer.mjs' : undefined,
    }));
    await this.allReady(this.workers);
  }

  async stop() {
    await super.stop();
    await this.postgres?.stop();
  }

  get targets() {
    return { ...super.targets, postgres: [this.postgres], relay: [this.#relay] };
  }

  async calm() {
    const { record } = this;
    await this.stopAll('producer');
    await this.query(ORDERS.awaitWriters);
    await this.allReady(this.withRole('consumer'));
    const backlog = async () =>
      Number((await this.query('SELECT count(*) FROM delay_queue_outbox'))[0].count);
    await waitForZero(backlog);
    for (const topic of TOPICS) await waitForZero(() => this.countUnfinished(topic));
    await this.stopAll('consumer');

    for (const row of await this.query('SELECT topic, kind, id, refusal FROM delay_queue_outbox'))
      void record({ is: 'row left', ...row });
    for (const row of await this.query(ORDERS.read)) void record({ is: 'order', ...row });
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
    const client = new pg.Client(this.postgres.url);
    await client.connect();
    try {
      return (await client.query(text)).rows;
    } finally {
      await client.end();
    }
  }
}
