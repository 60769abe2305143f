import { trueNow } from './history.mjs';
import { NOTICED_TOPICS, PER_GROUP } from './plan.mjs';

/** A topic's notices are the queue `<topic> notices`, and have the ids `<token> <id>`. */
const isOfNotices = (queue) => queue.endsWith(' notices');

/**
 * A handler's own clock cannot tell a wrong start from a process that was frozen just before it.
 * So this notes when Redis granted each lease, and which acks and deaths it accepted. It changes
 * nothing.
 */
export class Witness {
  /** By topic and id, from a claim until its handler starts. */
  #claims = new Map();

  constructor(record) {
    this.record = record;
  }

  takeClaim(topic, id) {
    const claim = this.#claims.get(`${topic} ${id}`);
    this.#claims.delete(`${topic} ${id}`);
    return claim;
  }

  #died(topic, id, error) {
    if (NOTICED_TOPICS.includes(topic)) void this.record({ is: 'died', topic, id, error });
  }

  #buried(queue, { buried }) {
    const [topic] = queue.split(' ');
    for (const { id } of buried) {
      if (isOfNotices(queue))
        void this.record({ is: 'notice dropped', topic, id: id.replace(/^\S+ /, '') });
      else this.#died(topic, id, 'The lease was lost.');
    }
  }

  watch(queue) {
    const { record } = this;
    const { backend, codec } = queue.context;
    const store = backend.queue;
    const [claim, recover, renew, settle] = ['claim', 'recover', 'renew', 'settle'].map((name) =>
      store[name].bind(store),
    );

    store.claim = async (topic, request) => {
      const result = await claim(topic, request);
      this.#buried(topic, result);
      if (isOfNotices(topic)) return result;
      const { token, storeNowMs: claimedAt } = result;
      for (const { id, lostLeases, body, dueAtMs: dueAt, placement } of result.messages) {
        const lease = { token, claimedAt, lostLeases };
        this.#claims.set(`${topic} ${id}`, lease);
        if (!(topic in PER_GROUP)) continue;
        // It counts against its group even if its handler never starts.
        const { n } = codec.decode(body);
        void record({ is: 'claim', topic, id, n, dueAt, placement, ...lease });
      }
      request.acks?.forEach(({ id, token }, at) => {
        if (result.acked[at] !== 'applied') return;
        void record({ is: 'ack', topic, id, token });
      });
      return result;
    };

    store.recover = async (topic, leaseMs) => {
      const result = await recover(topic, leaseMs);
      this.#buried(topic, result);
      return result;
    };

    store.renew = async (topic, id, token, leaseMs) => {
      const from = trueNow();
      const result = await renew(topic, id, token, leaseMs);
      if (topic in PER_GROUP && result !== 'lost') {
        void record({ is: 'renewed', topic, id, token, from });
      }
      return result;
    };

    store.settle = async (topic, id, token, outcome) => {
      const result = await settle(topic, id, token, outcome);
      if (result !== 'applied' || isOfNotices(topic)) return result;
      const { kind, error } = outcome;
      if (kind === 'done' || kind === 'next') void record({ is: 'ack', topic, id, token });
      if (kind === 'dead' || (kind === 'next' && error)) this.#died(topic, id, error);
      return result;
    };
    return this;
  }
}
