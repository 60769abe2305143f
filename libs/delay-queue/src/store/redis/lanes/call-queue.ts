import type { Call } from './call.js';
import type { Target } from './operation.js';
import { ScriptRun } from './script-run.js';

/** Redis works through this many in a few milliseconds, so a flood cannot hold up other calls. */
const MAX_SENT_CALLS = 1024;

/** A lane's unsent calls of one operation, or of all that serve leases, oldest first. */
export class CallQueue {
  length = 0;
  /** When Redis last gave a final answer to one of its calls, or to one that held them up. */
  answeredAtMs = -Infinity;
  /** Why Redis has given none since, if that is known. */
  refusal: Error | undefined = undefined;
  private head: Call | undefined = undefined;
  private tail: Call | undefined = undefined;
  /** The last call to come back, while it is queued. The next one mostly belongs just behind. */
  private cameBack: Call | undefined = undefined;
  private sentCalls = 0;

  constructor(private readonly isForLeases: boolean) {}

  get awaitsReply(): boolean {
    return this.sentCalls > 0;
  }

  /** Its first call, unless too much already awaits replies. */
  firstToSend(isWindowOpen: boolean): Call | undefined {
    if (this.isForLeases) return this.first();
    const call = this.sentCalls < MAX_SENT_CALLS ? this.first() : undefined;
    return isWindowOpen || !call?.bytes ? call : undefined;
  }

  /** Puts a call in its place: at the end if it is new, near the front if it is coming back. */
  add(call: Call): void {
    let previous = this.tail;
    if (previous && previous.order > call.order) {
      previous = this.cameBack && this.cameBack.order < call.order ? this.cameBack : undefined;
      for (let at = previous ?? this.head!; at.order < call.order; at = at.next!) previous = at;
      this.cameBack = call;
    }
    call.isParked = false;
    call.next = previous ? previous.next : this.head;
    if (previous) previous.next = call;
    else this.head = call;
    if (!call.next) this.tail = call;
    this.length++;
  }

  /** The oldest call that waits for no call outside `run`. Those ahead of it are parked. */
  first(run?: ScriptRun): Call | undefined {
    while (this.head?.before && this.head.before.runNumber !== run?.number) {
      this.shift().isParked = true;
    }
    return this.head;
  }

  /** Needs `first`. */
  shift(): Call {
    const call = this.head!;
    this.head = call.next;
    if (!this.head) this.tail = undefined;
    if (call === this.cameBack) this.cameBack = undefined;
    call.next = undefined;
    this.length--;
    return call;
  }

  /** Takes the calls for one script. Needs `first`. Call `returned` once it is off the wire. */
  takeRun(deadlineMs: number, targetOf: (call: Call) => Target): ScriptRun {
    const run = new ScriptRun(this.head!, deadlineMs, targetOf);
    for (let call; (call = this.first(run)) && run.accepts(call);) {
      run.add(this.shift());
      // Those parked behind it come along, so that an id gets many calls through in a round trip.
      while ((call = call.after)?.isParked && run.accepts(call)) run.add(call);
    }
    this.sentCalls += run.calls.length;
    return run;
  }

  returned(run: ScriptRun): void {
    this.sentCalls -= run.calls.length;
  }
}
