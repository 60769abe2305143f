import type { Given, TopicRef } from '../values/topic.js';
import type { BatchMessage, DeadNotice, DelayedMessage } from './delayed-message.js';
import type { BatchHandlerOptions, HandlerOptions } from './handler-options.js';

const HANDLERS_KEY = 'nestjs-delay-queue:handlers';

/** As written. It is checked at boot, where an error can name the class and the method. */
export interface HandlerDeclaration {
  readonly kind: 'single' | 'batch' | 'notice';
  readonly topic: unknown;
  readonly options: unknown;
}

/** What a handler may return on a topic with this type of result: that, a promise or an Observable. */
export type HandlerReturn<Result> =
  | Result
  | PromiseLike<Result>
  | {
      /** An Observable is known by this. Its last value is the result. */
      forEach(next: (value: Result) => void): Promise<void>;
    };

/** A decorator that fits only a method that can be called with these arguments, and gives this result. */
export type HandlerDecorator<Args extends unknown[], Result = unknown> = <
  Method extends (...args: Args) => HandlerReturn<Result>,
>(
  target: object,
  key: string | symbol,
  descriptor: TypedPropertyDescriptor<Method>,
) => void;

/** What stands on a method, in the nearest class that defines it. */
export function declarationsOf(prototype: object, key: string | symbol): HandlerDeclaration[] {
  const parent = Object.getPrototypeOf(prototype) as object | null;
  if (parent && !Object.hasOwn(prototype, key)) return declarationsOf(parent, key);
  return (Reflect.getOwnMetadata(HANDLERS_KEY, prototype, key) ?? []) as HandlerDeclaration[];
}

function declare<Args extends unknown[], Result>(
  declaration: HandlerDeclaration,
): HandlerDecorator<Args, Result> {
  // On the class and not on the function, which another decorator may replace.
  return (target, key) => {
    const declarations = [...declarationsOf(target, key), declaration];
    Reflect.defineMetadata(HANDLERS_KEY, declarations, target, key);
  };
}

/* eslint-disable @typescript-eslint/no-explicit-any -- a plain topic name fits any handler */

/**
 * Calls the method with `(payload, message)` for each message of the topic that falls due. If it
 * throws, the message is retried. It may run twice for one message, so make that safe. Unless a
 * module lists the class, its messages wait without an error.
 *
 * @example
 * ```ts
 * class Orders {
 *   \@OnDelayed('order.expire', { concurrency: 20, timeout: '30s' })
 *   async expire(order: Order, { signal }: DelayedMessage) {
 *     await closeIfUnpaid(order.id, signal);
 *   }
 * }
 * ```
 */
export function OnDelayed<Payload = any, Input = any, Result = unknown>(
  topic: TopicRef<Input, Payload, Result>,
  options?: HandlerOptions & { repeat?: { payload?: Given<Input> } },
): HandlerDecorator<[payload: Payload, message: DelayedMessage<Payload>], Result> {
  return declare({ kind: 'single', topic, options });
}

/**
 * Calls the method with the messages of the topic that are due together. A batch never waits to
 * fill up. A throw fails all of its messages, and `message.fail` fails one.
 *
 * @example
 * ```ts
 * class Pushes {
 *   \@OnDelayedBatch('push', { maxSize: 100 })
 *   async send(messages: BatchMessage<string>[]) {
 *     await pushToAll(messages.map(({ payload }) => payload));
 *   }
 * }
 * ```
 */
export function OnDelayedBatch<Payload = any, Result = unknown>(
  topic: TopicRef<any, Payload, Result>,
  options: BatchHandlerOptions,
): HandlerDecorator<[messages: BatchMessage<Payload>[]], Result> {
  return declare({ kind: 'batch', topic, options });
}

/**
 * Calls the method with `(payload, notice)` for each message of the topic that dies. The notice is
 * stored with the death, so it survives a crash and may come twice.
 *
 * @example
 * ```ts
 * class Orders {
 *   \@OnDead('order.expire')
 *   async giveUp(order: Order, { error }: DeadNotice) {
 *     await alertSupport(`Order ${order.id} is still open: ${error}`);
 *   }
 * }
 * ```
 */
export function OnDead<Payload = any>(
  topic: TopicRef<any, Payload>,
): HandlerDecorator<[payload: Payload, notice: DeadNotice]> {
  return declare({ kind: 'notice', topic, options: undefined });
}
