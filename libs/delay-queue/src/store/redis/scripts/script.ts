import { createHash } from 'node:crypto';

export interface Script {
  readonly source: string;
  readonly sha: string;
}

/** Commands that store nothing, and those that have changed nothing if they return 0. */
const HARMLESS =
  'TIME GET HMGET HGET ZRANGEBYSCORE ZRANGE ZSCORE ZMSCORE ZCARD ZCOUNT HEXISTS EXISTS HSTRLEN ' +
  'PTTL LINDEX LLEN LRANGE SSCAN PUBLISH HSCAN HLEN ZLEXCOUNT';
const REMOVALS = 'HDEL DEL ZREM SREM';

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
  local changedNothing = string.find('${HARMLESS}', name, 1, true)
    or result == 0 and string.find('${REMOVALS}', name, 1, true)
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

/**
 * Lua makes a script's functions anew on every run. So a fragment that only a rare path needs is
 * put inside that path.
 */
export function compile(lua: string): Script {
  const source = PRELUDE + lua;
  return { source, sha: createHash('sha1').update(source).digest('hex') };
}

/** For a script that is not on a topic. */
export function defineScript(...parts: string[]): Script {
  const script = compile(parts.join(''));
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
