import type { AnyOperation, Call } from './call.js';
import { CallQueue } from './call-queue.js';

/** The unanswered calls on one id, linked by their `before` and `after`. */
export interface IdChain {
  readonly id: string;
  length: number;
  /** When the first of them was made. */
  oldestMs: number;
  last: Call;
}

const CHAINS_PER_COPY = 1024;

/**
 * Holds a lane's calls in order, from when they are made until they are answered.
 *
 * A call waits for the answer to the one before it on its id, since that one may yet be refused
 * and sent again, or be stalled on a dead connection. It never waits for a call on another id.
 */
export class OpenCalls {
  size = 0;
  private readonly queues = new Map<AnyOperation | 'leases', CallQueue>();
  private chains = new Map<string, IdChain>();
  private chainsSinceCopy = 0;

  queueOf(operation: AnyOperation): CallQueue {
    // Sharing a queue keeps a renewal ahead of a later claim, which would recover its lease.
    const key = operation.isForLease ? 'leases' : operation;
    let queue = this.queues.get(key);
    if (!queue) this.queues.set(key, (queue = new CallQueue(key === 'leases')));
    return queue;
  }

  chainOf(id: string | undefined): IdChain | null {
    return (id !== undefined && this.chains.get(id)) || null;
  }

  /** A caller that has just looked the chain up passes it, which saves looking again. */
  add(call: Call, id: string | undefined, chain: IdChain | null = this.chainOf(id)): void {
    this.size++;
    call.limit?.add(call);
    call.queue.add(call);
    if (id === undefined) return;
    if (!chain) return this.startChain(call, id);
    call.chain = chain;
    call.before = chain.last;
    chain.last.after = call;
    chain.last = call;
    chain.length++;
  }

  private startChain(call: Call, id: string): void {
    // Once a busy `Map` is in V8's old generation, all that passes through it stays until a full
    // collection. A copy starts young again.
    if (++this.chainsSinceCopy > CHAINS_PER_COPY + this.chains.size) {
      this.chains = new Map(this.chains);
      this.chainsSinceCopy = 0;
    }
    call.chain = { id, length: 1, oldestMs: call.madeAtMs, last: call };
    this.chains.set(id, call.chain);
  }

  /** The queue of the oldest call that can be sent now. */
  nextQueue(isWindowOpen = true): CallQueue | undefined {
    let oldest: Call | undefined;
    for (const queue of this.queues.values()) {
      const call = queue.firstToSend(isWindowOpen);
      if (call && (!oldest || call.order < oldest.order)) oldest = call;
    }
    return oldest?.queue;
  }

  /** Redis has answered calls that all of these were waiting behind. */
  noteAnswer(nowMs: number): void {
    for (const queue of this.queues.values()) queue.answeredAtMs = nowMs;
  }

  /** Takes an unsent call whose time is up, if there is one. */
  takeOverdue(isOverdue: (call: Call) => boolean): Call | undefined {
    for (const queue of this.queues.values()) {
      // While a reply is awaited, it is for the connection to say whether Redis is answering.
      const call = queue.awaitsReply ? undefined : queue.first();
      if (call && isOverdue(call)) return queue.shift();
    }
    return undefined;
  }

  /** Forgets a call, which is the first on its id, and lets the next one go. */
  remove(call: Call): void {
    const { chain, after } = call;
    this.size--;
    call.limit?.remove(call);
    if (!chain) return;
    if (!after) return void this.chains.delete(chain.id);
    chain.length--;
    chain.oldestMs = after.madeAtMs;
    after.before = undefined;
    // Redis has kept the next call waiting only for as long as it has kept this one.
    after.sinceMs = Math.max(after.sinceMs, call.sinceMs, call.queue.answeredAtMs);
    if (after.isParked) after.queue.add(after);
  }
}
