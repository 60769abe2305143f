import { Injectable, Logger, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import pg from 'pg';
import { Config } from '../../config.js';

const warn = (error: Error) => Logger.warn(error.message, 'Postgres');

/** Stands in for your ORM and its migrations. */
@Injectable()
export class Postgres implements OnModuleInit, OnApplicationShutdown {
  readonly pool: pg.Pool;

  constructor({ databaseUrl }: Config) {
    this.pool = new pg.Pool({ connectionString: databaseUrl }).on('error', warn);
  }

  async onModuleInit(): Promise<void> {
    await this.pool.query(`CREATE TABLE IF NOT EXISTS example_orders (
      id text PRIMARY KEY,
      item text NOT NULL,
      status text NOT NULL,
      due_at timestamptz NOT NULL,
      expired_at timestamptz
    )`);
  }

  async transaction<Result>(work: (tx: pg.PoolClient) => Promise<Result>): Promise<Result> {
    // With no listener, a connection that breaks would end the process.
    const tx = (await this.pool.connect()).on('error', warn);
    try {
      await tx.query('BEGIN');
      const result = await work(tx);
      await tx.query('COMMIT');
      return result;
    } catch (error) {
      await tx.query('ROLLBACK').catch(warn);
      throw error;
    } finally {
      tx.off('error', warn).release();
    }
  }

  onApplicationShutdown(): Promise<void> {
    return this.pool.end();
  }
}
