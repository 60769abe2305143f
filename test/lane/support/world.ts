import { CallLimit } from '../../../libs/delay-queue/src/store/redis/lanes/call-limit.js';
import { Lane } from '../../../libs/delay-queue/src/store/redis/lanes/lane.js';
import { FakeMaster, OPERATIONS } from './fake-master.js';
import { TestClock } from './test-clock.js';

export const TIMEOUT_MS = 1000;

/** Hosts lanes as the gateway does, and keeps a record of every call. */
export class World {
  address = 'fake:6379';
  timeoutMs = TIMEOUT_MS;
  clock = new TestClock();
  master = new FakeMaster(this.clock);
  topology = { masterFor: () => this.master };
  callLimits = { calls: new CallLimit(), lists: new CallLimit() };
  lanes = new Map();
  calls = [];
  isClosed = false;
  #heardAtMs = 0;

  constructor() {
    this.master.answered = () => (this.#heardAtMs = this.#awakeMs);
  }

  lane(name = 'jobs') {
    const target = { name, keys: ['key'], channel: '' };
    if (!this.lanes.has(name))
      this.lanes.set(name, new Lane(this, target, () => this.lanes.delete(name)));
    return this.lanes.get(name);
  }

  get #awakeMs() {
    return this.clock.nowMs - this.clock.blockedMs;
  }

  laneDrained() {}

  /** Returns the call's record, which gets an `ending` when it is answered. */
  call(kind, id?, { bytes = 0, topic = 'jobs', onError = () => {} } = {}) {
    const call = Object.assign(this.#record(kind, id), { bytes });
    this.lane(topic)
      .call(OPERATIONS[kind], call, id, bytes)
      .then(
        (value) => call.end({ value }),
        (error) => (call.end({ error }), onError()),
      );
    return call;
  }

  /** Schedules a list. Its calls all end when the last does. */
  list(ids, bytes = 0) {
    const calls = ids.map((id) => this.#record('schedule', id));
    const end = (outcome, at) =>
      calls[at].end({ [outcome instanceof Error ? 'error' : 'value']: outcome, isListed: true });
    this.lane()
      .callEach(OPERATIONS.schedule, calls, () => bytes)
      .then(
        (outcomes) => outcomes.forEach(end),
        (error) => calls.forEach((_, at) => end(error, at)),
      );
    return calls;
  }

  reconnect() {
    this.master.isReady = true;
    for (const lane of this.lanes.values()) lane.send();
  }

  close() {
    this.isClosed = true;
    for (const lane of this.lanes.values()) lane.close();
    this.lanes.clear();
    this.master.cut();
  }

  #record(kind, id) {
    const [madeAtMs, madeAwakeMs] = [this.clock.nowMs, this.#awakeMs];
    const call = { number: this.calls.length, kind, id, ending: undefined };
    call.end = (ending) => {
      call.ending = {
        ...ending,
        tookMs: this.clock.nowMs - madeAtMs,
        /** For how long, while the process was awake, the server had given no final answer. */
        unansweredMs: this.#awakeMs - Math.max(madeAwakeMs, this.#heardAtMs),
        appliedSoFar: this.master.applied.length,
        isCutShort: this.isClosed,
      };
    };
    this.calls.push(call);
    return call;
  }
}
