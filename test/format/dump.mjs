// A dump is JSON: for each key its type and value. In values, %XX stands for a byte. So it
// does in the members of a `binaryZset`, which is a sorted set whose members are not all text.
// A dump of the outbox has its PostgreSQL beside it, as SQL.
import { isUtf8 } from 'node:buffer';
import { execFileSync } from 'node:child_process';
import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findPostgres } from '../../scripts/support/programs.mjs';

export const fileOf = (name, type = 'json') => new URL(`dumps/${name}.${type}`, import.meta.url);
export const readDump = (name) => JSON.parse(readFileSync(fileOf(name), 'utf8'));
export const readSqlDump = (name) => readFileSync(fileOf(name, 'sql'), 'utf8');

const toText = (bytes) =>
  bytes
    .toString('latin1')
    .replace(/[^ -$&-~]/g, (char) => `%${Buffer.from(char, 'latin1').toString('hex')}`);
const toBytes = (text) =>
  Buffer.from(
    text.replace(/%(..)/g, (_, hex) => String.fromCharCode(parseInt(hex, 16))),
    'latin1',
  );

const pairs = (items) => items.flatMap((item, at) => (at % 2 ? [] : [[item, items[at + 1]]]));

const TYPES = {
  string: {
    read: async (client, key) => toText(await client.getBuffer(key)),
    write: (client, key, value) => client.set(key, toBytes(value)),
  },
  hash: {
    async read(client, key) {
      const fields = Object.entries(await client.hgetallBuffer(key)).sort();
      return Object.fromEntries(fields.map(([field, bytes]) => [field, toText(bytes)]));
    },
    write: (client, key, value) =>
      client.hset(key, ...Object.entries(value).flatMap(([field, text]) => [field, toBytes(text)])),
  },
  zset: {
    read: async (client, key) =>
      Object.fromEntries(pairs(await client.zrange(key, 0, -1, 'WITHSCORES'))),
    write: (client, key, value) =>
      client.zadd(key, ...Object.entries(value).flatMap(([member, score]) => [score, member])),
  },
  binaryZset: {
    async read(client, key) {
      const members = pairs(await client.zrangeBuffer(key, 0, -1, 'WITHSCORES'));
      return Object.fromEntries(members.map(([bytes, score]) => [toText(bytes), `${score}`]));
    },
    write: (client, key, value) =>
      client.zadd(key, ...Object.entries(value).flatMap(([text, score]) => [score, toBytes(text)])),
  },
  list: {
    read: (client, key) => client.lrange(key, 0, -1),
    write: (client, key, value) => client.rpush(key, ...value),
  },
  set: {
    read: async (client, key) => (await client.smembers(key)).sort(),
    write: (client, key, value) => client.sadd(key, ...value),
  },
};

async function typeOf(client, key) {
  const type = await client.type(key);
  const members = type === 'zset' ? await client.zrangeBuffer(key, 0, -1) : [];
  return members.every((bytes) => isUtf8(bytes)) ? type : 'binaryZset';
}

export async function takeDump(client) {
  const dump = {};
  for (const key of (await client.keys('*')).sort()) {
    const type = await typeOf(client, key);
    const expires = (await client.pttl(key)) > 0 || undefined;
    dump[key] = { type, expires, value: await TYPES[type].read(client, key) };
  }
  return dump;
}

/** Without comments and the session's settings, so that any client and version can load it. */
export function takeSqlDump(url) {
  const args = ['--column-inserts', '--no-owner', url];
  const programs = dirname(realpathSync(join(findPostgres(), 'postgres')));
  return execFileSync(join(programs, 'pg_dump'), args, { encoding: 'utf8' })
    .replace(/^(--|\\|SET |SELECT pg_catalog.set_config).*\n/gm, '')
    .replace(/^\n/gm, '');
}

/** Keys that expire are given an hour from now, however old the dump is. */
export async function loadDump(client, dump) {
  for (const [key, { type, expires, value }] of Object.entries(dump)) {
    await TYPES[type].write(client, key, value);
    if (expires) await client.expire(key, 3600);
  }
}
