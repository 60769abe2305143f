import { Alarm, systemClock } from '../../../values/clock.js';
import { QueueClosedError } from '../../../values/errors.js';
import { Turnover } from '../../../values/turnover.js';
import { ScriptFailure, type Master } from '../connection/master.js';
import type { Topology } from '../connection/topology.js';
import { Batch } from './batch.js';
import { Call, type Group } from './call.js';
import { CallQueue } from './call-queue.js';
import { tooNew, unavailable } from './failures.js';
import type { Operation } from './operation.js';

/** What all of a lane's scripts are given. The keys share a Cluster slot. */
export interface Target {
  readonly name: string;
  readonly keys: readonly string[];
  readonly channel: string;
}

export interface LaneHost {
  readonly address: string;
  readonly timeoutMs: number;
  readonly topology: Topology;
  laneDrained(): void;
}

/** So many calls go without waiting for the tick to end, so that Node and Redis work at once. */
const EAGER_BATCH = 34;
const BUSY_PAUSE_MS = 50;
const MAX_HELD_UP = 2 * EAGER_BATCH;

/**
 * Carries the calls for one Cluster slot. It batches them, keeps those on one id in order, and
 * answers each by its deadline. A call waits for the answer to the one before it on its id, since
 * that one may yet be refused and sent again, or be stalled on a dead connection.
 */
export class Lane {
  private readonly queues: CallQueue[] = [];
  private lastOnId = new Map<string, Call>();
  private readonly turnover = new Turnover();
  /** Batches with calls that are `sent` or `lost`. Not a `Set`, for the reason in `Turnover`. */
  private batches: Batch[] = [];
  private unanswered = 0;
  private lostCalls = 0;
  private lastOrder = 0;
  private lastLostBatch = 0;
  private lastRefusal?: Error;
  /** While a `scheduleMany` is getting through, no queued call times out before this. */
  private reprieveMs = 0;
  private isFlushDue = false;
  private isPaused = false;
  private isClosed = false;
  private readonly pause = new Alarm(systemClock, () => {
    this.isPaused = false;
    // Before sending again: a call that was only ever refused should fail as not applied.
    if (!this.isEmpty) this.expire();
  });
  // After one more turn of the loop: if this process was stalled, replies are waiting to be read.
  private readonly expiry = new Alarm(systemClock, () => setImmediate(() => this.expire()));

  constructor(
    private readonly host: LaneHost,
    private readonly target: Target,
    private readonly retire: () => void,
  ) {}

  get isEmpty(): boolean {
    return this.unanswered === 0;
  }

  call<Input, Result, Values>(
    operation: Operation<Input, Result, Values>,
    input: Input,
    id?: string,
    bytes = 0,
  ): Promise<Result> {
    return new Promise((resolve, reject) => this.add(operation, input, id, bytes, resolve, reject));
  }

  add<Input, Result, Values>(
    operation: Operation<Input, Result, Values>,
    input: Input,
    id: string | undefined,
    bytes: number,
    resolve: (result: Result) => void,
    reject: (error: Error) => void,
    group?: Group,
  ): void {
    const queue = this.queueOf(operation);
    const deadlineMs = performance.now() + this.host.timeoutMs;
    const order = ++this.lastOrder;
    const call = new Call(queue, id, input, bytes, order, deadlineMs, resolve, reject, group);
    if (id !== undefined) {
      if (this.turnover.isCopyDue(this.lastOnId.size)) this.lastOnId = new Map(this.lastOnId);
      call.before = this.lastOnId.get(id);
      if (call.before) call.before.after = call;
      this.lastOnId.set(id, call);
    }
    this.unanswered++;
    queue.add(call);
    this.expiry.setNoLaterThan(deadlineMs);

    // A group has all its calls at hand, so it waits for a whole batch.
    const isFull = queue.length === (group ? operation.maxBatch : EAGER_BATCH);
    if (isFull || operation.isUrgent) return this.flush();
    if (this.isFlushDue) return;
    this.isFlushDue = true;
    // With Redis busy anyway, waiting for the loop's turn gathers the calls of many requests.
    if (this.batches.length > 0) setImmediate(this.flushWhenDue);
    else process.nextTick(this.flushWhenDue);
  }

  /** Sends all that can go now. */
  flush(): void {
    if (this.isPaused || this.isClosed || !this.queues.some((queue) => queue.canSend)) return;
    const master = this.host.topology.masterFor(this.target.keys[0]!);
    if (!master?.isReady) return;
    master.together(() => {
      for (const queue of this.queues) {
        while (queue.canSend) {
          const batch = this.fill(new Batch(queue));
          if (batch.calls.length === 0) break;
          this.send(batch, master);
        }
      }
    });
  }

  close(): void {
    this.isClosed = true;
    this.pause.clear();
    this.expire();
    this.expiry.clear();
  }

  private readonly flushWhenDue = () => {
    this.isFlushDue = false;
    this.flush();
  };

  private queueOf(operation: Operation<unknown, unknown, unknown>): CallQueue {
    for (const queue of this.queues) if (queue.operation === operation) return queue;
    const queue = new CallQueue(operation);
    if (operation.isUrgent) this.queues.push(queue);
    else this.queues.unshift(queue);
    return queue;
  }

  private fill(batch: Batch): Batch {
    const { queue } = batch;
    while (queue.head && batch.hasRoomFor(queue.head)) {
      const call = queue.head;
      if (call.before && call.before.batch !== batch.number) {
        // Holding up other ids is worth a few round trips. It is not worth the wait for a lost
        // call's deadline, nor two round trips for each of a flood of ids.
        const isChained = !!call.before.before && call.before.state !== 'sent';
        const isTooSlow = this.lostCalls > 0 || (isChained && queue.length > MAX_HELD_UP);
        if (queue.operation.inOrder && !isTooSlow) break;
        queue.shift().state = 'parked';
      } else if (call.group?.failure && !call.before) {
        this.fail(queue.shift(), call.group.failure);
      } else {
        call.deadlineMs = Math.max(call.deadlineMs, this.reprieveMs);
        batch.add(queue.shift());
        if (call.after?.state === 'parked' && call.after.queue === queue) queue.add(call.after);
      }
    }
    return batch;
  }

  private send(batch: Batch, master: Master): void {
    this.batches.push(batch);
    batch.queue.countSent(batch.calls, 1);
    batch.run(master, this.target, this.lastLostBatch).then(
      (results) => this.received(batch, results),
      (error: Error) => this.failed(batch, error),
    );
  }

  private forget(batch: Batch): void {
    this.batches = this.batches.filter((other) => other !== batch);
  }

  private received(batch: Batch, results: unknown[]): void {
    const { calls } = batch;
    batch.queue.countSent(calls, -1);
    this.forget(batch);
    this.lastRefusal = undefined;
    if (calls[0]!.group) this.reprieveMs = performance.now() + this.host.timeoutMs;
    for (let at = 0; at < calls.length; at++) {
      if (calls[at]!.state === 'sent') this.answer(calls[at]!).resolve(results[at] as never);
    }
    this.flush();
  }

  private failed(batch: Batch, error: Error): void {
    const { queue } = batch;
    const failure = error instanceof ScriptFailure ? error : new ScriptFailure('broken', error);
    const { kind, reason } = failure;
    const mustWait = kind === 'lost' && (queue.operation.effect ?? 'write') === 'write';
    queue.countSent(batch.calls, -1);
    if (!mustWait) this.forget(batch);
    if (kind === 'lost') this.lastLostBatch = Math.max(this.lastLostBatch, batch.number);
    if (!failure.isRoutine) this.lastRefusal = reason;

    for (const call of batch.calls) {
      if (call.state !== 'sent') continue;
      if (mustWait) {
        call.state = 'lost';
        this.lostCalls++;
      } else if (kind === 'lost' || kind === 'busy') {
        call.isResent ||= kind === 'lost';
        queue.add(call);
      } else if (kind === 'too-new') {
        this.fail(call, tooNew(this.target.name, failure));
      } else {
        this.fail(call, unavailable(call, this.host.address, reason, kind === 'broken'));
      }
    }
    if (kind === 'busy' && !this.isClosed) {
      this.isPaused = true;
      this.pause.setNoLaterThan(performance.now() + BUSY_PAUSE_MS);
    }
    this.flush();
  }

  /** Fails the calls whose time is up, which is all of them once the lane is closed. */
  private expire(): void {
    const nowMs = this.isClosed ? Infinity : performance.now();
    const { address } = this.host;
    const cause = this.isEmpty ? undefined : (this.host.topology.error ?? this.lastRefusal);
    let nextMs = Infinity;

    for (const batch of this.batches) {
      const open = batch.calls.filter(({ state }) => state === 'sent' || state === 'lost');
      for (const call of open) {
        if (call.deadlineMs <= nowMs) this.fail(call, unavailable(call, address, cause, true));
        else nextMs = Math.min(nextMs, call.deadlineMs);
      }
      if (open.every(({ state }) => state === 'answered')) this.forget(batch);
    }
    // Failing a call can return a parked one to any queue, so go round until none fails.
    for (let count = -1; count !== this.unanswered;) {
      count = this.unanswered;
      for (const queue of this.queues) {
        for (let call; (call = queue.head);) {
          const deadlineMs = Math.max(call.deadlineMs, this.reprieveMs);
          if (deadlineMs > nowMs && (!call.group?.failure || call.before)) {
            nextMs = Math.min(nextMs, deadlineMs);
            break;
          }
          const closed = this.isClosed && !call.isResent ? new QueueClosedError() : undefined;
          const error = call.group?.failure ?? closed ?? unavailable(call, address, cause, false);
          this.fail(queue.shift(), error);
        }
      }
    }

    if (this.isEmpty) {
      this.pause.clear();
      this.expiry.clear();
      return this.retire();
    }
    this.expiry.set(nextMs);
    this.flush();
  }

  private fail(call: Call, error: Error): void {
    const { group } = call;
    // The rest of the group was never sent, whatever became of this call.
    if (group) group.failure ??= unavailable(call, this.host.address, error.cause as Error, false);
    this.answer(call).reject(error);
  }

  private answer(call: Call): Call {
    if (call.state === 'lost') this.lostCalls--;
    call.state = 'answered';
    const { id, before, after } = call;
    if (before) before.after = after;
    if (after) {
      after.before = before;
      if (after.state === 'parked') after.queue.add(after);
    } else if (id !== undefined) {
      if (before) this.lastOnId.set(id, before);
      else this.lastOnId.delete(id);
    }
    if (--this.unanswered === 0) this.host.laneDrained();
    return call;
  }
}
