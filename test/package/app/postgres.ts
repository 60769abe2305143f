// @ts-expect-error -- the app has `pg`, and not @types/pg
import pg from 'pg';
import { main } from './outbox.js';

void main(async (url) => {
  const client = new pg.Client(url);
  await client.connect();
  return client;
});
