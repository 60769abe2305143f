import { createHash } from 'node:crypto';
import { meaningOf } from './connection/error-replies.js';
import { sanitize } from './connection/redis-source.js';
import type { Send } from './connection/shards.js';
import * as lua from './lua/bundle.generated.js';
import { featuresOf, trialOf } from './trials.js';

/** What an app's configuration has Redis do. */
export interface Usage {
  readonly queue: boolean;
  readonly duplicates: boolean;
  readonly handlers: boolean;
  readonly rateLimit: boolean;
}

export interface Findings {
  /** What stops the app from working, with the server's reason and the fix. */
  readonly refusal?: string;
  /** Commands that the user's ACL denies, and that the app may never need. */
  readonly denied: string[];
}

const TEXT = 'their text';
const NOTHING = 'return 1';
const NOTHING_SHA = createHash('sha1').update(NOTHING).digest('hex');

const BY_ACL = /\bNOPERM\b|ACL failure|The user executing the script/;

function scriptsFor({ queue, duplicates }: Usage) {
  return Object.entries(lua).filter(([name]) =>
    name.startsWith('duplicates') ? duplicates : queue,
  );
}

/** An ACL may be cut to the calls that an app makes. No app of this kind can do without these. */
function vitalCommands({ queue, handlers, rateLimit }: Usage): string[] {
  return [
    'EVAL EVALSHA TIME',
    !queue && 'GET SET',
    handlers && 'HDEL HMGET HSET ZADD ZCARD ZCOUNT ZRANGE ZRANGEBYSCORE ZREM ZREMRANGEBYRANK',
    rateLimit && 'LINDEX LLEN LPUSH LTRIM',
  ].flatMap((names) => (names ? names.split(' ') : []));
}

/** What an error in reply to a trial shows. */
function verdictOn({ name, message }: Error): 'fine' | 'refused' | 'unsure' {
  if (name !== 'ReplyError' || /out of memory/i.test(message)) return 'unsure';
  if (/\bLATE \d|^NOSCRIPT/.test(message)) return 'fine';
  // An ACL may well allow the app's keys and channels, and not the trial's.
  if (BY_ACL.test(message)) return /\b(keys?|channels?)\b/.test(message) ? 'fine' : 'refused';
  return ['refused', 'broken'].includes(meaningOf(message)) ? 'refused' : 'unsure';
}

/**
 * Tries the scripts, and every command and Lua function that they use, in one round trip, and
 * stores nothing. `key` must not exist. There are no findings if the server refused nothing, but
 * was too busy, full or far away to try everything.
 */
export async function checkServer(
  send: Send,
  key: string,
  usage: Usage,
): Promise<Findings | undefined> {
  let isSure = true;
  const attempt = async (name: string, command: string, script: string, ...args: string[]) => {
    const error = await send(command, [script, 1, key, ...args]).then(() => undefined, sanitize);
    const verdict = error && verdictOn(error);
    if (verdict === 'unsure') isSure = false;
    return verdict === 'refused' ? [{ name, reason: error!.message }] : [];
  };
  const scripts = scriptsFor(usage);
  const features = featuresOf(scripts.map(([, source]) => source).join(''));
  // The admin's are many, and mostly made of the same files.
  const sources = scripts.flatMap(([name, source]) => (name.startsWith('admin') ? [] : source));
  const outcomes = await Promise.all([
    attempt('EVAL', 'eval', NOTHING),
    attempt('EVALSHA', 'evalsha', NOTHING_SHA),
    ...features.map((feature) => attempt(feature, 'eval', trialOf(feature))),
    // With a deadline that has passed, a script that is accepted reads the time and ends.
    ...sources.map((source) => attempt(TEXT, 'eval', source, '0')),
  ]);

  const findings = judge(outcomes.flat(), vitalCommands(usage));
  return isSure || findings.refusal ? findings : undefined;
}

function judge(failures: { name: string; reason: string }[], vital: string[]): Findings {
  const fatal = failures.filter(({ name, reason }) => !BY_ACL.test(reason) || vital.includes(name));
  const [first] = fatal;
  if (!first) return { denied: failures.map(({ name }) => name) };

  // Without EVAL every trial fails, and without TIME every script does.
  const names = fatal.map(({ name }) => name).filter((name) => name !== TEXT);
  const what = first.name === 'EVAL' || first.name === TEXT ? first.name : names.join(', ');
  const fix = BY_ACL.test(first.reason)
    ? "Allow that in the user's ACL."
    : 'Have the service allow that, or use another: see docs/running/hosted-redis.md.';
  return {
    refusal: `scripts cannot run, since it refuses ${what} (${first.reason}). ${fix}`,
    denied: [],
  };
}
