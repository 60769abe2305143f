import { StoreUnavailableError } from './library.mjs';
import { readFailure } from './plan.mjs';

/** What became of a call that rejected. Any other error is a bug, and ends the process. */
export function outcomeOf(error) {
  if (error instanceof StoreUnavailableError) return error.outcome;
  throw error;
}

const summaryOf = ({ outcome, endedAt, payload, result, error }) => ({
  outcome,
  endedAt: endedAt.getTime(),
  n: (result ?? payload)?.n,
  token: (result ?? readFailure(error))?.token,
  padding: result?.padding.length,
});

/** Makes calls on messages, recording each before it is made and again once it is answered. */
export function recordedCalls(queue, record, confirmed = () => {}) {
  function answer({ topic, id, n }, result) {
    if (result === 'created' || result === 'replaced') confirmed();
    void record({ is: 'answer', topic, id, n, result });
    return result;
  }

  // `n` rises with each call on an id, and in a payload says which call it came from.
  const itemOf = ({ id, n, delayMs, keep, behaviour, placement }) => ({
    payload: { n, behaviour },
    id,
    delay: delayMs,
    ifExists: keep ? 'keep' : 'replace',
    ...placement,
  });

  async function send(call) {
    const { op, topic, id, delayMs } = call;
    if (op === 'cancel') return queue.cancel(topic, id);
    if (op === 'reschedule') return queue.reschedule(topic, id, { delay: delayMs });
    const { payload, ...options } = itemOf(call);
    return (await queue.schedule(topic, payload, options)).status;
  }

  return {
    async one(call) {
      await record({ is: 'call', ...call });
      return answer(call, await send(call).catch(outcomeOf));
    },

    /** `n` has its place among those of the id's calls. */
    async wait({ topic, id, n, timeoutMs }) {
      await record({ is: 'wait', topic, id, n, timeoutMs });
      const answer = await queue.wait(topic, id, { timeout: timeoutMs }).then(
        (entry) => ({ ending: entry && summaryOf(entry) }),
        (error) => ({ code: error.code ?? `${error}` }),
      );
      void record({ is: 'waited', topic, id, n, ...answer });
    },

    /** Each id must be new. */
    async many(topic, calls) {
      await Promise.all(calls.map((call) => record({ is: 'call', ...call })));
      const results = await queue.scheduleMany(topic, calls.map(itemOf)).then(
        (stored) => stored.map(({ status }) => status),
        (error) => calls.map((_, at) => (at < error.confirmed ? 'created' : outcomeOf(error))),
      );
      calls.forEach((call, at) => answer(call, results[at]));
    },
  };
}
