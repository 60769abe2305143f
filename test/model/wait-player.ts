import { sleep } from '../support/waiting.js';
import { expectEnding, same } from './comparisons.js';
import { IDS } from './queue-steps.js';
import { TrackingPlayer } from './tracking-player.js';

/** A larger ending need not come with the news of it. */
const MAX_TOLD_BYTES = 16 * 1024;

const byMark = (news) => news.sort((a, b) => a.mark - b.mark);
const heads = (news) => ({ told: news.map(({ by, id, mark }) => ({ by, id, mark })) });

/** Adds the looks of waiters, and compares what they are told. */
export class WaitPlayer extends TrackingPlayer {
  #lastMark = 0;
  /** The process that makes this step's looks. Two would share a batch, which has one name. */
  #by = 0;
  #heard = [];
  /** By id: the last stamp seen, and the model's entry at the time. */
  #stamps = new Map();
  /** Whether other calls of this step may push an ending out of the history before a look. */
  #isCrowded = false;

  async play(steps) {
    const { store, topic } = this;
    const stops = store.processes.map(({ waits }, by) =>
      waits.listen(topic, {
        ended: (id, mark, ending) => this.#heard.push({ by, id, mark, ending }),
        resync() {},
      }),
    );
    try {
      while (!(await store.isListening(topic))) await sleep(1);
      await super.play(steps);
    } finally {
      for (const stop of stops) stop();
    }
  }

  calls(step) {
    this.#by = (step.by ?? 0) % this.store.processes.length;
    const hasCancels = step.calls.some(({ op }) => op === 'cancel');
    this.#isCrowded = hasCancels && this.model.tracking.maxEndings < IDS.length;
    return super.calls(step);
  }

  async send(call) {
    if (call.op !== 'look') return super.send(call);
    const { processes } = this.store;
    const { id, waits } = call;
    const [by, mark] = [this.#by, waits ? ++this.#lastMark : undefined];
    const found = await processes[by].waits.look(this.topic, id, mark);
    return () => this.#compareLook(id, found, this.model.waits.look(by, id, mark));
  }

  /** On Redis, that moves the stamps. */
  age(step) {
    this.#stamps.clear();
    return super.age(step);
  }

  checkNews() {
    const [heard, expected] = [this.#heard, this.model.waits.news].map((all) =>
      byMark(all.splice(0)),
    );
    same(heads(heard), heads(expected));
    expected.forEach(({ id, ending }, at) => {
      if (!heard[at].ending && ending?.result?.length > MAX_TOLD_BYTES) return;
      expectEnding(id, heard[at].ending, ending);
    });
  }

  #compareLook(id, found, { keepsHistory, isLive, last, ending }) {
    same(
      { id, keepsHistory: found.keepsHistory, isLive: found.isLive },
      { id, keepsHistory, isLive },
    );
    if (this.#isCrowded && !found.ending) return;
    expectEnding(id, found.ending, ending);
    if (!last) return;

    const { stamp } = found;
    const before = this.#stamps.get(id) ?? { stamp: 0 };
    same({ id, isNewStamp: stamp !== before.stamp }, { id, isNewStamp: last !== before.last });
    this.#stamps.set(id, { stamp, last });
  }
}
