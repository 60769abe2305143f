import { usePostgres } from '../support/use-postgres.js';
import { useRedis } from '../support/use-redis.js';
import { relayingSuite } from './outbox/relaying.js';
import { stepSuite } from './outbox/steps.js';
import { writingSuite } from './outbox/writing.js';

const redis = useRedis();
const postgres = usePostgres();

describe.each([
  ['the Redis store', redis.options],
  ['the memory store', (more?) => ({ store: 'memory', ...more })],
])('the outbox on %s', (_, options) => {
  writingSuite(postgres, options);
  relayingSuite(postgres, options);
  stepSuite(options);
});
