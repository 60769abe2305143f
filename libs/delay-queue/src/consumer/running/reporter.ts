import { AsyncResource } from 'node:async_hooks';
import { Events } from '../../reporting/events.js';
import { deadIdOf, sourceOfNotices } from '../../store/notices.js';
import {
  type Buried,
  LOST_LEASES_ERROR,
  type Outcome,
  type SettleResult,
} from '../../store/queue-store.js';
import { contextOf } from '../../values/context.js';
import { AbortedError } from '../../values/errors.js';
import { failureText } from '../../values/failure-text.js';
import { framesOf, quote } from '../../values/log.js';
import type { Attempt, Failure } from './attempt.js';
import type { ConsumerContext } from '../shared/consumer-context.js';
import type { Handler } from '../../handlers/handler.js';

type Recorded = Exclude<SettleResult, 'lost'>;

/** Tells the log and the listeners what became of a topic's messages, each in its own context. */
export class Reporter {
  private readonly events: Events;
  private readonly topic: string;

  constructor(
    private readonly context: ConsumerContext,
    queue: string,
    private readonly kind: Handler['kind'] | 'take',
  ) {
    this.topic = sourceOfNotices(queue) ?? queue;
    // Listeners would take a notice for the message itself.
    this.events = kind === 'notice' ? new Events(context.log) : context.events;
  }

  settled(source: Attempt, outcome: Outcome, failure: Failure | undefined, result: Recorded) {
    const { id, attempt } = source.stored;
    if (failure) {
      const { topic } = this;
      this.context.events.onFailure?.({ topic, id: this.messageId(id), attempt, ...failure });
      return this.about(source, () => this.failed(source, outcome, failure, result));
    }
    if (outcome.kind === 'skip' && result === 'applied') return this.skipped(source);
    // With no answer, the event would not be sure to be true. A failure may still need an alert.
    const hasSucceeded =
      result !== 'unknown' && (outcome.kind === 'done' || outcome.kind === 'next');
    if (!hasSucceeded || !this.events.has('completed')) return;
    const durationMs = this.context.clock.monotonicMs() - source.claim.leasedAtMs;
    this.about(source, () =>
      this.events.emit('completed', { topic: this.topic, id, attempt, durationMs }),
    );
  }

  lost(source: Attempt): void {
    const { id, attempt } = source.stored;
    this.about(source, () => {
      this.context.log.warn(`${this.name(id)} lost its lease, and may be delivered again.`);
      this.events.emit('leaseLost', { topic: this.topic, id, attempt });
    });
  }

  buried(messages: readonly Buried[]): void {
    for (const { id, attempt, context } of messages) {
      this.inContext(context, () => {
        this.context.log.error(`${this.name(id)} is ${this.deadOrDropped}. ${LOST_LEASES_ERROR}`);
        const error = new AbortedError('LEASE_LOST');
        this.events.emit('dead', { topic: this.topic, id, attempt, error });
      });
    }
  }

  retryMisfired(source: Attempt, cause: unknown): void {
    const text = `${this.name(source.id)} follows the default policy, since its \`retry\` function failed with ${quote(failureText(cause))}.`;
    this.about(source, () => this.context.log.error(text, framesOf(cause)));
  }

  notStored(source: Attempt, what: 'result' | 'progress', reason: string): void {
    const text = `${this.name(source.id)}: its ${what}, which is serialized like a payload, was not stored. ${reason}`;
    this.about(source, () => this.context.log.warn(text));
  }

  private skipped(source: Attempt): void {
    const time = new Date(source.occurrenceMs!).toISOString();
    const text = `Series ${quote(source.id)} of topic ${quote(this.topic)} skips its occurrence of ${time}, which is later than its \`skipAfter\` allows.`;
    this.about(source, () => this.context.log.warn(text));
  }

  private failed(source: Attempt, outcome: Outcome, { error }: Failure, result: Recorded): void {
    const { log } = this.context;
    const { topic, events } = this;
    const { id, attempt } = source.stored;
    const failed = `${this.name(id)} failed on attempt ${attempt} with ${quote(failureText(error))}`;
    // Nest's `warn` takes no stack, so the frames follow in the text. Once for each message.
    const frames = source.stored.lastError === undefined && framesOf(error);
    const warn = (fate: string) => log.warn(`${failed}. ${fate}.${frames ? `\n${frames}` : ''}`);
    if (result === 'discarded') {
      warn('It had been cancelled or superseded, so it is not retried');
    } else if (outcome.kind === 'retry') {
      warn(`Retrying in ${outcome.delayMs} ms`);
      events.emit('retrying', { topic, id, attempt, error, delayMs: outcome.delayMs });
    } else {
      const goesOn = outcome.kind === 'next' && outcome.atMs < Infinity;
      const fate = goesOn
        ? 'This occurrence is dead; the series goes on'
        : `It is ${this.deadOrDropped}`;
      log.error(`${failed}. ${fate}.`, framesOf(error));
      events.emit('dead', { topic, id, attempt, error });
    }
  }

  private about({ scope, stored }: Attempt, report: () => void): void {
    // A batch's scope has only what its messages agree on.
    if (scope && this.kind !== 'batch') scope.runInAsyncScope(report);
    else this.inContext(stored.body.headers?.context, report, scope);
  }

  /** For a message that had no call of its own. The report is made even if `context.run` fails. */
  private inContext(context: string | undefined, report: () => void, scope?: AsyncResource): void {
    const { contextLink, rootScope } = this.context;
    if (!contextLink) return scope ? scope.runInAsyncScope(report) : report();
    // Not the present scope, which is that of whoever made the store answer.
    const outer = scope ?? rootScope;
    const fields = context && contextOf({ context });
    if (!fields) return outer.runInAsyncScope(report);
    let isReported = false;
    const reportOnce = () => {
      if (!isReported) report();
      isReported = true;
    };
    // A scope of its own, since `run` may enter a context for good.
    const own = outer.runInAsyncScope(() => new AsyncResource('DelayQueueReport'));
    own.runInAsyncScope(() => {
      contextLink.run(fields, () => Promise.resolve(reportOnce())).catch(reportOnce);
    });
  }

  private get deadOrDropped(): string {
    return this.kind === 'notice' ? 'dropped' : 'dead';
  }

  private messageId(id: string): string {
    return this.kind === 'notice' ? deadIdOf(id) : id;
  }

  private name(id: string): string {
    const noun = this.kind === 'notice' ? 'The @OnDead notice for message' : 'Message';
    return `${noun} ${quote(this.messageId(id))} of topic ${quote(this.topic)}`;
  }
}
