/** What follows the key, so that each command changes nothing, or nothing that `UNDO` leaves. */
const ARGUMENTS: Record<string, string[] | undefined> = {
  ...{ DEL: [], EXISTS: [], GET: [], HLEN: [], LLEN: [], PTTL: [], UNLINK: [], ZCARD: [] },
  ...{ PEXPIRE: ['1'], PUBLISH: ['x'], SET: ['x', 'XX'] },
  ...{ HDEL: ['x'], HEXISTS: ['x'], HGET: ['x'], HMGET: ['x'], HSET: ['x', 'x'], HSTRLEN: ['x'] },
  ...{ LINDEX: ['0'], LPUSH: ['x'], LRANGE: ['0', '0'], LTRIM: ['1', '0'] },
  ...{ HSCAN: ['0'], SADD: ['x'], SREM: ['x'], SSCAN: ['0'], ZLEXCOUNT: ['-', '+'] },
  ...{ ZADD: ['XX', '0', 'x'], ZCOUNT: ['0', '0'], ZMSCORE: ['x'], ZRANGE: ['0', '0'] },
  ...{ ZRANGEBYSCORE: ['0', '0'], ZREM: ['x'], ZREMRANGEBYRANK: ['0', '0'], ZSCORE: ['x'] },
};
const UNDO: Record<string, string | undefined> = { HSET: 'HDEL', LPUSH: 'LTRIM', SADD: 'SREM' };

/** In a call of `read` or `write`, or among the arguments of what makes one. */
const COMMAND = /(?:(?:read|write|writeAny)\(|(?:undo|end|write), )'([A-Z]+)'/g;
const FUNCTION = /((?:cmsgpack|cjson|struct|bit)\.\w+|redis\.sha1hex)\(/g;

/** The commands that some Lua runs, and the functions that it expects of Redis's libraries. */
export function featuresOf(lua: string): string[] {
  const matches = [...lua.matchAll(COMMAND), ...lua.matchAll(FUNCTION)];
  return [...new Set(matches.map(([, name]) => name!))];
}

function callOf(command: string): string {
  const rest = ARGUMENTS[command]?.map((text) => `, '${text}'`).join('');
  return `redis.call('${command}'${rest === undefined ? '' : `, KEYS[1]${rest}`})`;
}

/** A script that fails if the server refuses the feature. KEYS: one that does not exist. */
export function trialOf(feature: string): string {
  if (feature.includes('.')) return `assert(${feature}, 'there is no such function')`;
  const undo = UNDO[feature];
  if (!undo) return callOf(feature);
  return `if pcall(function() ${callOf(undo)} end) then ${callOf(feature)} ${callOf(undo)} end`;
}
