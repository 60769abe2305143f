import { trueNow } from './history.mjs';
import { PER_GROUP } from './plan.mjs';

/**
 * A handler's own clock cannot tell a wrong start from a process that was frozen just before it.
 * So this notes when Redis granted each lease, and which acks it accepted. It changes nothing.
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

  watch(queue) {
    const { record } = this;
    const { backend, codec } = queue.context;
    const store = backend.queue;
    const [claim, renew, settle] = [store.claim, store.renew, store.settle].map((method) =>
      method.bind(store),
    );

    store.claim = async (topic, request) => {
      const result = await claim(topic, request);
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
      const isFinal = outcome.kind === 'done' || outcome.kind === 'next';
      if (isFinal && result === 'applied') void record({ is: 'ack', topic, id, token });
      return result;
    };
    return this;
  }
}
