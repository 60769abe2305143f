import { readFileSync } from 'node:fs';

export const page = readFileSync('docs/running/access.md', 'utf8');
/** What follows `ACL SETUSER` in the docs. */
export const [, , ...rule] = /^ACL SETUSER[^`]+/m.exec(page)[0].trim().split(/\s+/);
export const [username] = rule;
export const password = rule.find((word) => word.startsWith('>')).slice(1);

export const urlAsUser = ({ port }) => `redis://${username}:${password}@127.0.0.1:${port}`;

export const refusalsOf = async (client) =>
  (await client.call('ACL', 'LOG', 100))
    .map((entry) => entry[entry.indexOf('object') + 1])
    // ioredis introduces itself with CLIENT SETINFO, and carries on without.
    .filter((command) => !command.startsWith('client'));
