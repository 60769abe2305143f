import { MIN_PERIOD_MS } from '../../module/settings.js';
import { readBoolean, readOptions } from '../../values/arguments.js';
import { readDuration } from '../../values/duration.js';
import { InvalidArgumentError } from '../../values/errors.js';
import type { Dialect } from './database/dialect.js';
import { readTableName } from './database/names.js';
import { Mysql } from './mysql/dialect.js';
import { readMysql } from './mysql/options.js';
import { Postgres } from './postgres/dialect.js';
import { readPostgres } from './postgres/options.js';

const KEYS = ['postgres', 'mysql', 'table', 'createTable', 'relay', 'notify', 'recheck'] as const;

export interface OutboxSettings {
  readonly dialectFor: (prefix: string) => Dialect;
  readonly relay: boolean;
  readonly recheckMs: number;
}

export function readOutboxSettings(options: unknown): OutboxSettings {
  const given = readOptions(options, 'DelayQueueOutboxModule options', KEYS);
  const { table, createTable = true, relay = true, notify = true, recheck = '5s' } = given;
  const hasBoth = given.postgres !== undefined && given.mysql !== undefined;
  if (hasBoth || !('postgres' in given || 'mysql' in given))
    throw new InvalidArgumentError('Give the outbox exactly one of `postgres` and `mysql`.');
  const shared = {
    table: table === undefined ? undefined : readTableName(table),
    createTable: readBoolean(createTable, 'createTable'),
    notify: readBoolean(notify, 'notify'),
  };
  const mysql = 'mysql' in given && given.postgres === undefined && readMysql(given.mysql);
  const postgres = mysql ? undefined : readPostgres(given.postgres);
  return {
    dialectFor: (prefix) =>
      mysql ? new Mysql(mysql, shared) : new Postgres(postgres!, shared, prefix),
    relay: readBoolean(relay, 'relay'),
    recheckMs: readDuration(recheck, 'recheck', MIN_PERIOD_MS),
  };
}
