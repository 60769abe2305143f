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

/** Fits only a method that can be called with these arguments. */
export type HandlerDecorator<Args extends unknown[]> = <Method extends (...args: Args) => unknown>(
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

function declare<Args extends unknown[]>(declaration: HandlerDeclaration): HandlerDecorator<Args> {
  // On the class and not on the function, which another decorator may replace.
  return (target, key) => {
    const declarations = [...declarationsOf(target, key), declaration];
    Reflect.defineMetadata(HANDLERS_KEY, declarations, target, key);
  };
}

/* eslint-disable @typescript-eslint/no-explicit-any -- a plain topic name fits any handler */

/** Calls the method with `(payload, message)` for each message of the topic that falls due. */
export function OnDelayed<Payload = any, Input = any>(
  topic: TopicRef<Input, Payload>,
  options?: HandlerOptions & { repeat?: { payload?: Given<Input> } },
): HandlerDecorator<[payload: Payload, message: DelayedMessage<Payload>]> {
  return declare({ kind: 'single', topic, options });
}

/** Calls the method with the messages of the topic that are due together. */
export function OnDelayedBatch<Payload = any>(
  topic: TopicRef<any, Payload>,
  options: BatchHandlerOptions,
): HandlerDecorator<[messages: BatchMessage<Payload>[]]> {
  return declare({ kind: 'batch', topic, options });
}

/**
 * Calls the method with `(payload, notice)` for each message of the topic that dies. The notice is
 * stored with the death, so it survives a crash and may come twice.
 *
 * @example
 * ```ts
 * class Invoices {
 *   \@OnDead('invoice.send')
 *   async giveUp(invoice: Invoice, { error }: DeadNotice) {
 *     await this.invoices.markFailed(invoice.id, error);
 *   }
 * }
 * ```
 */
export function OnDead<Payload = any>(
  topic: TopicRef<any, Payload>,
): HandlerDecorator<[payload: Payload, notice: DeadNotice]> {
  return declare({ kind: 'notice', topic, options: undefined });
}
