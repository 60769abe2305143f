import type { Write } from '../../../store/relayed.js';
import { InvalidArgumentError } from '../../../values/errors.js';
import { DatabaseError } from '../database/connection.js';
import type { Database } from '../database/database.js';
import type { Guard, Statement, Work } from '../database/dialect.js';
import { shown } from '../database/names.js';
import { escapeId, type Fields, toValues } from '../database/rows.js';
import { anotherDatabase, presentable } from './driver-errors.js';
import { isIdleInTransaction, type Transaction } from './transactions.js';

/** One statement carries a whole list, and its text must fit in a string. */
const MAX_LIST_BYTES = 256 * 1024 * 1024;

const isFinal = (answer: string) => answer === 'written' || answer === 'known';

/** The first column of the first row, in whatever a library wraps its rows. */
function answerIn(result: unknown): string {
  if (typeof result === 'string' || Buffer.isBuffer(result)) return result.toString();
  if (typeof result === 'object' && result !== null)
    return answerIn('rows' in result ? result.rows : Object.values(result)[0]);
  throw new InvalidArgumentError("`tx.query` must resolve to the driver's result, with its rows.");
}

/**
 * Writes in the app's transaction. The statement itself checks that it runs in one, and on the server that
 * the relay reads, since no handle can tell what was sent ahead of it.
 */
export class Writer {
  /** How many calls are under way on each handle. */
  private readonly calls = new WeakMap<object, number>();

  constructor(
    private readonly database: Database,
    private place: string,
  ) {}

  write(
    tx: Transaction,
    topic: string,
    kind: Write['kind'],
    writes: readonly Fields[],
    notifies: boolean,
  ) {
    const { prefixText: prefix, testClock } = this.database;
    let bytes = 0;
    const items = writes.map((write) => {
      const values = toValues(write, testClock?.epochMs());
      bytes += values[0].length + values[1].length + (values[2]?.length ?? 0);
      if (bytes <= MAX_LIST_BYTES) return values;
      throw new InvalidArgumentError(
        'One call can write 256 MiB to the outbox, with payloads in base64. Split it into several.',
      );
    });
    return this.inTurn(tx, { prefix, topic, kind, items, notifies });
  }

  /** Resolves to whether the id was known. */
  async remember(tx: Transaction, id: string, ttlMs: number): Promise<boolean> {
    const { prefixText: prefix, testNowUs: nowUs, tables } = this.database;
    if (!tables.seen) {
      throw new DatabaseError(
        `\`isDuplicate\` needs the table ${shown({ ...tables.name, name: `${tables.name.name}_seen` })}. Run \`outboxTableSql(${shown(tables.name)})\` ` +
          'in a migration, and restart.',
      );
    }
    const ttlUs = Math.ceil(ttlMs * 1000);
    return (await this.inTurn(tx, { prefix, seenId: escapeId(id), ttlUs, nowUs })) === 'known';
  }

  private async inTurn(tx: Transaction, work: Work): Promise<string> {
    const { calls } = this;
    const owner = tx.owner!;
    const others = calls.get(owner) ?? 0;
    calls.set(owner, others + 1);
    try {
      return await this.run(tx, work, others > 0);
    } finally {
      calls.set(owner, calls.get(owner)! - 1);
    }
  }

  /**
   * The first statement leaves at once. If that cannot write, it brings a ticket, which lets a second
   * write in the same transaction and in no other that gets the connection meanwhile.
   */
  private async run(tx: Transaction, work: Work, overlaps: boolean): Promise<string> {
    const { dialect } = this.database;
    const ask = async ({ text, values }: Statement) => {
      try {
        return answerIn(await tx.query(text, values));
      } catch (error) {
        const secrets = 'items' in work ? work.items.flatMap((values) => values.slice(1)) : [];
        throw presentable(error, dialect.name, secrets);
      }
    };
    const writing = (ticket: Guard['ticket']) =>
      dialect.writing(work, { place: this.place, ticket });

    const isVouchedFor = !overlaps && isIdleInTransaction(tx.owner!);
    // It must not pass an earlier call that needs a second statement. A duplicate check mostly comes first.
    const needsTicket = !isVouchedFor && (overlaps || 'seenId' in work);
    const first = await ask(
      (needsTicket && dialect.askTicket) || writing(isVouchedFor || undefined),
    );
    if (isFinal(first)) return first;

    const [, ticket, place] = /^(\S*) (.*)$/s.exec(first) ?? [];
    // The server may have restarted, or been replaced.
    if (place !== this.place) this.place = await this.database.place();
    if (place !== this.place) throw anotherDatabase();
    const second = await ask(writing(ticket));
    if (isFinal(second)) return second;
    throw new InvalidArgumentError(
      '`tx` has no open transaction, and would commit the write by itself. Nothing was written. Pass the ' +
        'handle that the transaction gives you, and await each call before the transaction ends.',
    );
  }
}
