import { isNativeError } from 'node:util/types';
import { DelayQueueError, NonRetryableError } from './errors.js';
import { errorText, MAX_ERROR_CHARS } from './log.js';
import { RetryAfterError } from './retry-after.js';

const MAX_ERRORS = 6;

const isError = (value: unknown): value is Error => value instanceof Error || isNativeError(value);

/** Errors and text only: any other object may be a payload. */
function causesOf(error: unknown): unknown[] {
  try {
    if (!isError(error)) return [];
    // The library's own errors leave their cause out of the message where it could quote a payload.
    const isThrownByApp = error instanceof NonRetryableError || error instanceof RetryAfterError;
    if (error instanceof DelayQueueError && !isThrownByApp) return [];
    const { cause, errors } = error as AggregateError;
    const parts: unknown[] = error.name === 'AggregateError' ? errors.slice(0, MAX_ERRORS) : [];
    return [...parts, cause].filter((one) => isError(one) || (typeof one === 'string' && one));
  } catch {
    // A getter or a revoked proxy.
    return [];
  }
}

/** What a handler threw, then its causes: "fetch failed: connect ECONNREFUSED 10.0.0.7:443". */
export function failureText(thrown: unknown): string {
  const errors = [thrown];
  const texts: string[] = [];
  for (let at = 0; at < Math.min(errors.length, MAX_ERRORS); at++) {
    errors.push(...causesOf(errors[at]));
    const text = errorText(errors[at]);
    // A wrapper often repeats the message of its cause.
    if (!texts.some((earlier) => earlier.includes(text))) texts.push(text);
  }
  const whole = texts.reduce((chain, text) => `${chain.replace(/\.$/, '')}: ${text}`);
  if (whole.length <= MAX_ERROR_CHARS) return whole;
  // Equal shares, so that a long message does not push its cause out.
  const share = Math.floor(MAX_ERROR_CHARS / texts.length) - ': '.length;
  return texts.map((text) => text.slice(0, share).toWellFormed()).join(': ');
}
