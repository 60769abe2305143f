import { startRedis } from '../support/redis-server.js';
import { describeCore } from './suite.js';

let server;
let prefixes = 0;
beforeAll(async () => void (server = await startRedis()));
afterAll(() => server.stop());

describe('the Redis store', () => {
  describeCore(() => ({ redis: server.url, prefix: `test${++prefixes}` }));
});
