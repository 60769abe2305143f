import type { StandardSchemaV1 } from '@standard-schema/spec';
import { readOptions, refuse } from './arguments.js';
import { InvalidArgumentError } from './errors.js';
import { quote } from './log.js';

/** A topic's name with its types: `Input` is scheduled, handlers get `Output`, and they return `Result`. */
export interface Topic<Input = unknown, Output = Input, Result = unknown> {
  /** The name that its messages are stored under. */
  readonly name: string;
  /** Checks payloads when they are scheduled, and again before a handler gets them. */
  readonly schema?: StandardSchemaV1<Input, Output>;
  /** Carries the type of the result. It never has a value. */
  readonly '~result'?: Result;
}

/** A topic, as its name or as what `defineTopic` returns. */
export type TopicRef<Input = unknown, Output = Input, Result = unknown> =
  string | Topic<Input, Output, Result>;

/** Makes the topic alone decide a payload's type. `NoInfer` would need TypeScript 5.4. */
export type Given<Payload> = [Payload][Payload extends unknown ? 0 : never];

/**
 * Names a topic and the types of its payloads and results, so that a wrong one does not compile. Nothing is
 * checked at run time unless you give a schema.
 *
 * @example
 * ```ts
 * const orderExpire = defineTopic<Order>('order.expire');
 * await queue.schedule(orderExpire, { id: 7 }, { delay: '30m' });
 * ```
 */
export function defineTopic<Payload, Result = unknown>(
  name: string,
): Topic<Payload, Payload, Result>;
/**
 * Names a topic whose payloads a synchronous Standard Schema checks at run time. A stored payload
 * that does not fit fails its attempt, and is retried. A call that passes the bare name is not
 * checked.
 *
 * @example
 * ```ts
 * const reminder = defineTopic('reminder', { schema: z.object({ to: z.email() }) });
 * ```
 */
export function defineTopic<Input, Output = Input, Result = unknown>(
  name: string,
  options: { schema: StandardSchemaV1<Input, Output> },
): Topic<Input, Output, Result>;
export function defineTopic(name: string, options?: { schema: StandardSchemaV1 }): Topic {
  readOptions(options, 'options', ['schema']);
  const schema = options?.schema;
  if (options && typeof schema?.['~standard']?.validate !== 'function') {
    refuse('schema', 'a Standard Schema, such as one from zod', schema);
  }
  return Object.freeze({ name: readName(name, 'topic'), schema });
}

/** A topic or a prefix. Braces would change which Cluster slot its keys fall in. */
export function readName(value: unknown, name: string): string {
  if (typeof value !== 'string' || !/^[^{}\s\p{Cc}\p{Cs}]{1,200}$/u.test(value)) {
    refuse(name, '1 to 200 characters without braces, white space or control characters', value);
  }
  return value;
}

/** The last name that was checked. A busy caller passes the same one again and again. */
let last: Topic | undefined;

export function readTopic(value: unknown): Topic {
  if (typeof value === 'object' && value !== null && 'name' in value) {
    if (value.name !== last?.name || !last) last = { name: readName(value.name, 'topic') };
    return value as Topic;
  }
  if (value !== last?.name || !last) last = { name: readName(value, 'topic') };
  return last;
}

const MAX_ISSUES_SHOWN = 5;
/** A shorter value is as likely to be part of the schema's own words. */
const MIN_HIDDEN_CHARS = 4;

/** Some schema libraries quote the value that they refuse, and this text goes into logs. */
function withoutValue(message: string, payload: unknown, path: string[]): string {
  const value = path.reduce(
    (at, key) => (at as Record<string, unknown> | undefined)?.[key],
    payload,
  );
  const isText =
    typeof value === 'string' || typeof value === 'number' || typeof value === 'bigint';
  const text = isText ? String(value) : '';
  return text.length >= MIN_HIDDEN_CHARS ? message.replaceAll(text, '…') : message;
}

/** Returns the schema's output, or the payload itself where the topic has no schema. */
export function applySchema({ name, schema }: Topic, payload: unknown): unknown {
  if (!schema) return payload;
  let result;
  try {
    result = schema['~standard'].validate(payload);
  } catch (cause) {
    throw new InvalidArgumentError(`The schema of topic ${quote(name)} threw on this payload.`, {
      cause,
    });
  }
  if ('then' in result) {
    result.catch(() => {});
    // Zod answers with a promise when a transform throws, too.
    throw new InvalidArgumentError(
      `The schema of topic ${quote(name)} is asynchronous, or threw on this payload. ` +
        'Use a synchronous one that reports issues.',
    );
  }
  if (!result.issues) return result.value;
  const issues = result.issues.slice(0, MAX_ISSUES_SHOWN).map(({ path = [], message }) => {
    const keys = path.map((step) => String(typeof step === 'object' ? step.key : step));
    return `${quote(['payload', ...keys].join('.'))}: ${withoutValue(message, payload, keys)}`;
  });
  throw new InvalidArgumentError(
    `The payload does not fit the schema of topic ${quote(name)}. ${issues.join('; ')}`,
  );
}
