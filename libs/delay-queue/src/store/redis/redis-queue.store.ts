import type { Due } from '../../values/due.js';
import type {
  ClaimRequest,
  Configuration,
  Declaration,
  NewMessage,
  NewSeries,
  Outcome,
  QueueStore,
  ScheduleResult,
  TopicWatcher,
} from '../queue-store.js';
import type { RelayResult, RelayStep } from '../relayed.js';
import type { Audiences } from './audience.js';
import { isRefusal, listFailure } from './lanes/failures.js';
import type { Lane, Target } from './lanes/lane.js';
import type { Gateway } from './gateway.js';
import type { Keys } from './keys.js';
import { cancel } from './operations/cancel.js';
import { claimFor } from './operations/claim.js';
import { configureFor } from './operations/configure.js';
import { get } from './operations/get.js';
import { recover } from './operations/recover.js';
import { relayOperations } from './operations/relay.js';
import { renew } from './operations/renew.js';
import { reschedule } from './operations/reschedule.js';
import { isPlaced, scheduleOperation } from './operations/schedule.js';
import { seriesOperations } from './operations/series.js';
import { settle, settleUnawaited } from './operations/settle.js';
import type { TopicFormats } from './topic-formats.js';
import type { TopicRegistry } from './topic-registry.js';

const bytesOf = ({ body }: NewMessage) =>
  (body.bytes?.length ?? 0) + (body.headers?.context?.length ?? 0);

export class RedisQueueStore implements QueueStore {
  // A topic is new again after it has been removed, or Redis has lost its data.
  private readonly topicCreated = (topic: string) => this.registry.add(topic);
  private readonly scheduling = scheduleOperation(this.topicCreated);
  /** Apart from the rest, so that a refusal to upgrade fails no plain call that shares its tick. */
  private readonly schedulingPlaced = { ...this.scheduling, needsFormat2: true };
  private readonly relayingOf = relayOperations(this.topicCreated);
  private readonly series = seriesOperations(this.topicCreated);

  constructor(
    private readonly gateway: Gateway,
    private readonly keys: Keys,
    private readonly registry: TopicRegistry,
    private readonly formats: TopicFormats,
    private readonly audiences: Audiences,
  ) {}

  lane(topic: string): Lane {
    return this.gateway.lane(topic, this.targetOf);
  }

  schedule(topic: string, message: NewMessage) {
    this.registry.note(topic);
    const operation = isPlaced(message) ? this.schedulingPlaced : this.scheduling;
    return this.lane(topic).call(operation, message, message.id, bytesOf(message));
  }

  /** All go into the lane at once, so that later calls on their ids come after them. */
  async scheduleMany(topic: string, messages: readonly NewMessage[]) {
    this.registry.note(topic);
    const operation = messages.some(isPlaced) ? this.schedulingPlaced : this.scheduling;
    const outcomes = await this.lane(topic).callEach(operation, messages, bytesOf);
    if (outcomes.some((outcome) => outcome instanceof Error)) throw listFailure(outcomes);
    return outcomes as ScheduleResult[];
  }

  repeat(topic: string, series: NewSeries) {
    this.registry.note(topic);
    return this.lane(topic).call(this.operationsFor(series).repeat, { ...series }, series.id);
  }

  async declare(topic: string, series: Declaration) {
    this.registry.note(topic);
    const { declare } = this.operationsFor(series);
    return (
      (await this.lane(topic).call(declare, { ...series }, series.id)) ??
      ({ kind: 'over' } as const)
    );
  }

  configure(topic: string, configuration: Configuration) {
    this.registry.note(topic);
    return this.lane(topic).call(configureFor(configuration), configuration);
  }

  cancel(topic: string, id: string) {
    return this.lane(topic).call(cancel, id, id);
  }

  reschedule(topic: string, id: string, due: Due) {
    return this.lane(topic).call(reschedule, { id, due }, id);
  }

  get(topic: string, id: string) {
    return this.lane(topic).call(get, id, id);
  }

  async relay(topic: string, step: RelayStep): Promise<RelayResult> {
    const { write } = step.rows[0]!;
    this.registry.note(topic);
    const bytes = step.rows.reduce((sum, row) => sum + row.bytes, 0);
    try {
      return await this.lane(topic).call(this.relayingOf(write), step, undefined, bytes);
    } catch (error) {
      if (isRefusal(error)) return { kind: 'refused', reason: error.message };
      throw error;
    }
  }

  claim(topic: string, request: ClaimRequest) {
    this.registry.note(topic);
    return this.lane(topic).call(claimFor(request), request);
  }

  async renew(topic: string, id: string, token: string, leaseMs: number) {
    return this.lane(topic).call(renew, [id, token, leaseMs]);
  }

  settle(topic: string, id: string, token: string, outcome: Outcome, isAwaited = false) {
    const input = { id, token, outcome };
    const lane = this.lane(topic);
    return isAwaited ? lane.call(settle, input, id) : lane.call(settleUnawaited, input);
  }

  async recover(topic: string, leaseMs: number) {
    await this.gateway.listening(this.keys.topicChannel(topic));
    return this.lane(topic).call(recover, leaseMs);
  }

  announceLead(topic: string, leader: string, forMs: number) {
    const master = this.gateway.topology.masterFor(this.keys.topic(topic)[0]!);
    if (!master?.isReady) return;
    const untilUs = forMs && Math.floor(master.clock.toServerMs(performance.now() + forMs) * 1000);
    // If it is lost, the other consumers claim more often, or stand by until the last one ends.
    master
      .send('publish', [this.keys.topicChannel(topic), `l ${untilUs} ${leader}`])
      .catch(() => {});
  }

  /**
   * The channel carries `w <due time> <time sent>`, `l <until> <leader>`, `c <token> <id>`,
   * `s <news> <id>` and `p <news> `.
   */
  watch(topic: string, watcher: TopicWatcher) {
    const { keys, channel } = this.targetOf(topic);
    const unlisten = this.gateway.listen(channel, {
      resync: () => {
        // While it was not listening, its topic could be removed.
        if (watcher.isConsumer) this.registry.doubt(topic);
        watcher.resync?.();
      },
      message: (text) => {
        const [, kind, first = '', second = ''] = /^(\w) (\S*) (.*)$/s.exec(text) ?? [];
        if (kind === 'c') return watcher.cancelled?.(second, first);
        if (kind === 's') return watcher.declared?.(second, first === 'ended');
        if (kind === 'p') return watcher.configured?.();
        const clock = this.gateway.topology.masterFor(keys[0]!)?.clock;
        const atMs = clock?.toMonotonicMs(Number(first)) ?? Infinity;
        if (kind === 'l') return watcher.led?.(second, Number(first) > 0 ? atMs : -Infinity);
        if (kind !== 'w') return;
        // The first is late if the message was held up, the second if Redis's clock has jumped.
        const byDelayMs = performance.now() + (Number(first) - Number(second)) / 1000;
        watcher.wake?.(Math.min(byDelayMs, atMs) || 0);
      },
    });
    if (watcher.isConsumer) this.registry.doubt(topic);
    const leave = this.audiences.join(topic, watcher.isConsumer);
    return () => {
      unlisten();
      leave();
    };
  }

  private operationsFor({ placement, hasEnd }: NewSeries) {
    return placement || hasEnd ? this.series.inFormat2 : this.series.inAnyFormat;
  }

  private readonly targetOf = (name: string): Target => ({
    name,
    keys: this.keys.topic(name),
    channel: this.keys.topicChannel(name),
    format: this.formats.of(name),
  });
}
