import { pack, unpack } from 'msgpackr';
import { SendWindow } from '../../../libs/delay-queue/src/store/redis/connection/send-window.js';
import { ScriptFailure } from '../../../libs/delay-queue/src/store/redis/connection/master.js';
import { ServerClock } from '../../../libs/delay-queue/src/timers/server-clock.js';

const CLOCK_OFFSET_MS = 1_700_000_000_000;

function operation(name, traits = {}) {
  return {
    script: { name, effect: traits.effect ?? 'write' },
    maxBatch: 128,
    ...traits,
    encode: (inputs, { number, lastLost }) => ({
      args: [inputs.map((input) => input.number), number, lastLost],
    }),
    decode: ({ values }) => values,
  };
}

/** One of each sort that the stores have. Each call's result is its own number. */
export const OPERATIONS = {
  schedule: operation('schedule'),
  cancel: operation('cancel', { maxBatch: 2 }),
  get: operation('get', { effect: 'read', maxBatch: 1 }),
  mark: operation('mark', { effect: 'repeatable' }),
  ack: operation('ack', { isForLease: true }),
  renew: operation('renew', { isForLease: true, effect: 'repeatable' }),
  claim: operation('claim', {
    isForLease: true,
    isUrgent: true,
    effect: 'repeatable',
    maxBatch: 1,
  }),
};

/** How the server answers a script in each of its moods, if not with a result. */
export const MOODS = {
  healthy: () => undefined,
  busy: () => ['busy', 'BUSY'],
  refusesWrites: ({ effect }) => effect !== 'read' && ['busy', 'NOREPLICAS'],
  full: ({ effect }) => effect !== 'read' && ['refused', 'OOM'],
};

const failure = (kind, text) => new ScriptFailure(kind, new Error(text));

/** A server and the connection to it, as a lane sees them. */
export class FakeMaster {
  isReady = true;
  window = new SendWindow();
  oneWayMs = 1;
  /** How long the link takes to carry a script with these calls, during which it carries no other. */
  carryMs = () => 0;
  mood = MOODS.healthy;
  /** Every script that was sent, as `{ name, numbers }`. */
  sent = [];
  /** The number of each call that was applied, in order. */
  applied = [];
  /** Called when a script gets its final answer. */
  answered = () => {};
  #open = new Set();
  #arrivalMs = 0;
  #replyMs = 0;
  #fence = 0;

  constructor(private readonly time) {
    this.clock = new ServerClock(time, () => {});
    this.clock.observe((time.nowMs + CLOCK_OFFSET_MS) * 1000, time.nowMs);
  }

  together(send) {
    send();
  }

  run(script, _keys, [deadline, , packed]) {
    if (!this.isReady) throw new Error('A script was sent with no connection.');
    const [numbers, number, lastLost] = unpack(packed);
    this.sent.push({ name: script.name, numbers });
    return new Promise((resolve, reject) => {
      const request = { script, deadline, numbers, number, lastLost, resolve, reject };
      this.#open.add(request);
      this.#arrivalMs = Math.max(this.#arrivalMs, this.time.nowMs + this.oneWayMs);
      this.#arrivalMs += this.carryMs(numbers);
      request.stop = this.time.callAt(this.#arrivalMs, () => this.#arrive(request));
    });
  }

  /** Ends the connection. Requests that are still on their way arrive after `stallMs`. */
  cut(stallMs = 0) {
    this.isReady = false;
    for (const request of this.#open) {
      request.stop();
      request.reject(failure('lost', 'Connection is closed.'));
      if (request.hasArrived) continue;
      this.time.callAt(this.time.nowMs + stallMs, () => this.#execute(request));
    }
    this.#open.clear();
    this.#arrivalMs = this.#replyMs = 0;
  }

  #arrive(request) {
    request.hasArrived = true;
    const refusal = this.#execute(request);
    this.#replyMs = Math.max(this.#replyMs, this.time.nowMs + this.oneWayMs);
    request.stop = this.time.callAt(this.#replyMs, () => {
      this.#open.delete(request);
      if (refusal?.[0] !== 'busy') this.answered();
      if (refusal) request.reject(failure(...refusal));
      else request.resolve([0, pack(request.numbers)]);
    });
  }

  /** Checks the deadline and the fence as the real scripts do. */
  #execute({ script, deadline, numbers, number, lastLost }) {
    if (this.time.nowMs + CLOCK_OFFSET_MS >= Number(deadline)) return ['busy', 'LATE 0'];
    const refusal = this.mood(script, numbers);
    if (refusal) return refusal;
    if (script.effect !== 'write') {
      if (number <= this.#fence) return ['busy', 'TRYAGAIN fenced'];
      this.#fence = Math.max(this.#fence, lastLost);
    }
    for (const one of numbers) this.applied.push(one);
    return undefined;
  }
}
