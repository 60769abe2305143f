import type { Ending, Look } from '../../store/endings.js';
import { DelayQueueError, InvalidArgumentError } from '../../values/errors.js';
import { quote } from '../../values/log.js';

/** One call of `wait`: what it has seen of its id, and what that comes to. */
export class Waiter {
  isOver = false;
  /** Of its first look. News of an ending from before that is not for it. */
  firstMark = Infinity;
  /** It has yet to learn how its id stands. */
  isLooking = true;
  /** Why it cannot look just now, if it cannot. */
  obstacle: string | undefined;
  /** Its latest look that found the message live. */
  private seen: Look | undefined;

  constructor(
    readonly topic: string,
    readonly id: string,
    readonly resolve: (ending: Ending | undefined) => void,
    readonly reject: (error: unknown) => void,
  ) {}

  /** With `isDeclared`, the look came after a handler had declared the topic's options. */
  sawLive(look: Look, isDeclared: boolean): void {
    this.seen = look;
    this.isLooking = false;
    this.obstacle = undefined;
    if (isDeclared && !look.keepsHistory) this.reject(this.noHistory());
  }

  /** With `isTold`, news has come that the message has ended since it was seen. */
  sawEnd({ keepsHistory, hasMissed, stamp, ending }: Look, isTold: boolean): void {
    // A Redis that has lost the message has lost its topic's options too.
    const hadHistory = !isTold && this.seen?.keepsHistory;
    if (!keepsHistory && !hadHistory) return this.reject(this.noHistory());
    const isOwn = ending && (isTold || stamp !== this.seen?.stamp);
    if (isOwn || !(this.seen || isTold || hasMissed)) return this.resolve(ending);
    this.reject(
      new DelayQueueError(
        'ENDING_LOST',
        `${this.name} is not there, and its ending is not in the history. That has expired, or Redis was too full to record it, or has lost data.`,
      ),
    );
  }

  timeOut(timeoutMs: number): void {
    if (this.seen?.keepsHistory === false) return this.reject(this.noHistory());
    const text = `${this.name} was not seen to end within ${timeoutMs} ms. It has not been cancelled.`;
    this.reject(new DelayQueueError('WAIT_TIMED_OUT', `${text} ${this.obstacle ?? ''}`.trim()));
  }

  private noHistory(): Error {
    return new InvalidArgumentError(
      `Topic ${quote(this.topic)} keeps no \`history\`, which \`wait\` needs. Give its handler history: { for: '1h', result: true }, and check that it runs.`,
    );
  }

  private get name(): string {
    return `Message ${quote(this.id)} of topic ${quote(this.topic)}`;
  }
}
