import type { Attributes } from '@opentelemetry/api';

// The messaging conventions are not stable yet, and their package asks libraries to spell such
// names out instead of importing them.

export const SCOPE = 'nestjs-delay-queue';

export type Operation = 'send' | 'receive' | 'process';

export const topicAttributes = (topic: string): Attributes => ({
  'messaging.system': 'nestjs-delay-queue',
  'messaging.destination.name': topic,
});

export const operationAttributes = (operation: Operation, topic: string): Attributes => ({
  ...topicAttributes(topic),
  'messaging.operation.name': operation,
  'messaging.operation.type': operation,
});

/** The error's class. Its message can quote a payload, and its `name` can be set to anything. */
export function errorTypeOf(error: unknown): string {
  try {
    return (typeof error === 'object' && error?.constructor?.name) || '_OTHER';
  } catch {
    // A revoked Proxy, or a getter that throws.
    return '_OTHER';
  }
}
