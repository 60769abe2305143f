import { Packr } from 'msgpackr';
import type { Master } from '../connection/master.js';
import type { Call } from './call.js';
import type { CallQueue } from './call-queue.js';
import type { Target } from './lane.js';

/** Keeps a script well under 10 ms. One larger message goes alone. */
const MAX_BATCH_BYTES = 256 * 1024;
/** Covers the drift of Redis's clock against ours since it was last read. */
const DEADLINE_MARGIN_MS = 2;

const wire = new Packr({ useRecords: false, int64AsType: 'number' });
const NO_RECORDS: never[] = [];
let lastNumber = 0;

/** Calls of one operation that travel in one script. */
export class Batch {
  readonly number = ++lastNumber;
  readonly calls: Call[] = [];
  private bytes = 0;

  constructor(readonly queue: CallQueue) {}

  hasRoomFor(call: Call): boolean {
    const { length } = this.calls;
    if (length === 0) return true;
    return (
      length < (this.queue.operation.maxBatch ?? 1) && this.bytes + call.bytes <= MAX_BATCH_BYTES
    );
  }

  add(call: Call): void {
    call.state = 'sent';
    call.batch = this.number;
    this.bytes += call.bytes;
    this.calls.push(call);
  }

  /** Resolves to a result for each call. The script refuses all once the first deadline is past. */
  async run(master: Master, target: Target, lastLost: number): Promise<unknown[]> {
    const { operation } = this.queue;
    const { clock } = master;
    const inputs: unknown[] = [];
    let deadlineMs = Infinity;
    let isResent = false;
    for (const call of this.calls) {
      inputs.push(call.input);
      deadlineMs = Math.min(deadlineMs, call.deadlineMs);
      isResent ||= call.isResent;
    }

    const sentAtMs = performance.now();
    const { args, keys, blob } = operation.encode(inputs, {
      serverNowMs: clock.toServerMs(sentAtMs),
      number: this.number,
      lastLost: isResent ? lastLost : 0,
    });
    const deadline = String(Math.floor(clock.toServerMs(deadlineMs) - DEADLINE_MARGIN_MS));
    const argv = [deadline, target.channel, wire.pack(args)];
    if (blob) argv.push(blob);

    const allKeys = keys ? target.keys.concat(keys) : target.keys;
    const [nowUs, packed, records = NO_RECORDS] = await master.run(operation.script, allKeys, argv);
    const values = wire.unpack(packed) as unknown;
    return operation.decode(
      { name: target.name, values, records, nowUs, sentAtMs, clock, isResent },
      inputs,
    );
  }
}
