import type pg from 'pg';
import { InvalidArgumentError } from '../../../values/errors.js';
import { errorText } from '../../../values/log.js';
import {
  type Dialect,
  type Guard,
  missingDriver,
  type Query,
  type Tables,
  type Work,
} from '../database/dialect.js';
import type { TableSettings } from '../database/names.js';
import { badUrl } from '../database/url.js';
import { PostgresLink } from './link.js';
import type { readPostgres } from './options.js';
import { hashedName, phrases } from './sql.js';
import { findTables } from './tables.js';
import { askTicket, findTexts, type Texts, writing } from './writes.js';

/** Kept, since Jest refuses an import while concurrent tests overlap. */
let loaded: typeof pg | undefined;

export async function importDriver() {
  try {
    return (loaded ??= (await import('pg')).default);
  } catch (error) {
    throw missingDriver('postgres', 'pg', error);
  }
}

export class Postgres implements Dialect {
  readonly name = 'PostgreSQL';
  readonly sql = phrases;
  readonly askTicket = askTicket;
  private readonly channel: string;
  private texts!: Texts;
  private link: PostgresLink | undefined;
  private notified: (() => void) | undefined;

  constructor(
    private readonly options: ReturnType<typeof readPostgres>,
    private readonly settings: TableSettings & { readonly notify: boolean },
    private readonly prefix: string,
  ) {
    this.channel = hashedName(prefix);
  }

  get canNotify(): boolean {
    return this.settings.notify && !!this.link?.isDirect;
  }

  get backend(): string {
    return this.canNotify ? 'pg_backend_pid()' : 'NULL';
  }

  async load() {
    const driver = await importDriver();
    const { config } = this.options;
    try {
      new driver.Client(config);
    } catch (error) {
      const isFile = (error as NodeJS.ErrnoException).path !== undefined;
      throw isFile
        ? new InvalidArgumentError(`\`postgres\`: ${errorText(error)}`)
        : badUrl('postgres');
    }
    return (lost: (error: unknown) => void) => {
      const link = new PostgresLink(driver, config, () => {
        return this.notified && `LISTEN ${this.channel}`;
      });
      link.client.on('error', lost).on('notification', () => this.notified?.());
      // Until then, what was known of the last connection stands.
      link.ready.then(
        () => (this.link = link),
        () => {},
      );
      return link;
    };
  }

  async findTables(query: Query): Promise<Tables> {
    const { settings, options, prefix } = this;
    const tables = await findTables(query, settings, { urlSchema: options.schema, prefix });
    this.texts = await findTexts(query, tables.name, settings.createTable);
    return tables;
  }

  async listen(query: Query, notified?: () => void): Promise<void> {
    if (!this.settings.notify) return;
    this.notified = notified;
    if (this.canNotify) await query(`${notified ? 'LISTEN' : 'UNLISTEN'} ${this.channel}`);
  }

  writing(work: Work, guard: Guard) {
    return writing(this.texts, work, guard, this.channel);
  }
}
