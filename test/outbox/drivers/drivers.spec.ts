import { startRedis } from '../../support/redis-server.js';
import { useLastingDatabase } from '../../support/use-database.js';
import { LIBRARIES } from './libraries/index.js';
import { refusalsSuite } from './refusals.suite.js';
import { useScene } from './scene.js';
import { writesSuite } from './writes.suite.js';

const postgres = useLastingDatabase('postgres');
const mysql = useLastingDatabase('mysql');

let redis;
beforeAll(async () => void (redis = await startRedis()));
afterAll(() => redis.stop());

/** No two apps share a prefix, so none relays or holds up the rows of another. */
let apps = 0;
const storeOptions = (more) => ({ redis: redis.url, prefix: `app-${++apps}`, ...more });

describe.each([
  ['PostgreSQL', postgres, mysql],
  ['MySQL', mysql, postgres],
])('on %s', (_, database, other) => {
  describe.each(Object.entries(LIBRARIES[database.dialect]))('through %s', (_, open) => {
    const scene = useScene(database, open, storeOptions);
    writesSuite(scene);
    refusalsSuite(scene, other);
  });
});
