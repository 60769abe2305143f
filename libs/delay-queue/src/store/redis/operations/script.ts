import { createHash } from 'node:crypto';

/** Commands that store nothing, and those that have changed nothing if they return 0. */
const HARMLESS =
  'TIME HMGET GET HGET ZRANGEBYSCORE ZRANGE ZSCORE ZMSCORE ZCARD ZCOUNT HEXISTS EXISTS HSTRLEN ' +
  'PTTL LINDEX LLEN LRANGE SSCAN PUBLISH HSCAN HLEN ZLEXCOUNT';
const REMOVALS = 'HDEL DEL ZREM SREM';
const isOneOf = (names: string) =>
  names.replace(/\w+/g, "name == '$&'").replaceAll("' n", "' or n");

/**
 * ARGV: the deadline in epoch milliseconds, the lane's channel, `args` as MessagePack, and perhaps
 * a blob. Reply: the time, values as MessagePack, and perhaps a list of records.
 * Times inside scripts are microseconds on Redis's clock.
 */
const PRELUDE = `
-- Until something has changed, an error says so, and names the command. Then this steps aside.
local function call(name, ...)
  local result = redis.pcall(name, ...)
  if type(result) == 'table' and result.err then error('REFUSED ' .. name .. ': ' .. result.err, 0) end
  local changedNothing = ${isOneOf(HARMLESS)} or result == 0 and (${isOneOf(REMOVALS)})
  if not changedNothing then call = redis.call end
  return result
end
local function int(number) return string.format('%d', number) end

local time = call('TIME')
local now = time[1] * 1000000 + time[2]
-- The caller has given up by now, and may have made other calls since.
if now >= ARGV[1] * 1000 then return redis.error_reply('LATE ' .. int(now)) end

local CHANNEL, args = ARGV[2], cmsgpack.unpack(ARGV[3])
-- For ids, which a MessagePack reader may rob of a leading byte order mark. UTF-8 has no byte 255.
local function joinTexts(texts, count) return table.concat(texts, '\\255', 1, count) end
local function reply(values, records) return { now, cmsgpack.pack(values), records } end
`;

/** The scripts that the boot tries. Those for format 2 use no command that these do not. */
export const checkedAtBoot: Script[] = [];

/** A function that starts in the first column, and ends on that line or at the next `end` there. */
const FUNCTION = /^local function (\w+)\((?:.* end$|.*\n(?:(?: .*)?\n)*end$)/gm;

/**
 * Lua makes a script's functions anew on every run, which is much of what a short script costs. So
 * those that nothing calls are left out, and a fragment for a rare path is put inside that path.
 */
function withoutUnused(lua: string): string {
  const words = lua.replace(/--.*/g, '').split(/\W+/);
  const isUsed = (name: string) => words.indexOf(name) !== words.lastIndexOf(name);
  const rest = lua.replace(FUNCTION, (text, name: string) => (isUsed(name) ? text : ''));
  return rest === lua ? lua : withoutUnused(rest);
}

/** It is put together on first use, since most apps never send most scripts. */
export class Script {
  #source?: string;
  #sha?: string;

  /** `shortcut` runs before the prelude, and may return in place of the rest. */
  constructor(
    private readonly lua: string,
    private readonly shortcut = '',
  ) {}

  get source(): string {
    return (this.#source ??= this.shortcut + withoutUnused(PRELUDE + this.lua));
  }

  get sha(): string {
    return (this.#sha ??= createHash('sha1').update(this.source).digest('hex'));
  }
}

/** For a script that is not on a topic. */
export function defineScript(...parts: string[]): Script {
  const script = new Script(parts.join(''));
  checkedAtBoot.push(script);
  return script;
}

/** For an operation whose values are its results, one for each call. */
export const valuesAsResults = <Result>({ values }: { values: Result[] }) => values;

/** A result code for each call, or one that stands for them all, which is cheaper to send. */
export type Codes<Code extends number> = Code | Code[];

export function codeAt<Code extends number>(codes: Codes<Code>, at: number): Code {
  return typeof codes === 'number' ? codes : codes[at]!;
}

/** Undoes `joinTexts`. */
export function splitTexts(joined: Buffer | null | undefined): string[] {
  if (!joined?.length) return [];
  const raw = joined.toString('latin1');
  const texts = raw.split('\xff');
  return /[\x80-\xfe]/.test(raw)
    ? texts.map((text) => Buffer.from(text, 'latin1').toString())
    : texts;
}
