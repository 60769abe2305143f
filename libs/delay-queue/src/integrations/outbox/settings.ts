import { MIN_PERIOD_MS } from '../../module/settings.js';
import { readBoolean, readOptions } from '../../values/arguments.js';
import { readDuration } from '../../values/duration.js';
import { readPostgres } from './postgres/connection-options.js';
import { DEFAULT_TABLE, readTableName } from './postgres/sql.js';
import type { TableSettings } from './postgres/table.js';

const KEYS = ['postgres', 'table', 'createTable', 'relay', 'notify', 'recheck'] as const;

export interface OutboxSettings extends TableSettings {
  readonly postgres: ReturnType<typeof readPostgres>;
  readonly relay: boolean;
  readonly recheckMs: number;
}

export function readOutboxSettings(options: unknown): OutboxSettings {
  const given = readOptions(options, 'DelayQueueOutboxModule options', KEYS);
  const { table = DEFAULT_TABLE, createTable = true, relay = true } = given;
  const { notify = true, recheck = '5s' } = given;
  return {
    postgres: readPostgres(given.postgres),
    table: readTableName(table),
    createTable: readBoolean(createTable, 'createTable'),
    relay: readBoolean(relay, 'relay'),
    notify: readBoolean(notify, 'notify'),
    recheckMs: readDuration(recheck, 'recheck', MIN_PERIOD_MS),
  };
}
