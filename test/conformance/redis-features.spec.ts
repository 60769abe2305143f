import { startRedis } from '../support/redis-server.js';
import { featureSuites } from './features/index.js';

let server;
let prefixes = 0;
beforeAll(async () => void (server = await startRedis()));
afterAll(() => server.stop());

describe('the Redis store', () => {
  featureSuites(() => ({ redis: server.url, prefix: `test${++prefixes}` }));
});
