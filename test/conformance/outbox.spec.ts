import { onEachDatabase } from '../outbox/support/databases.js';
import { useRedis } from '../support/use-redis.js';
import { duplicatesSuite, duplicatesUnderTestSuite } from './outbox/duplicates.js';
import { equivalenceSuite } from './outbox/equivalence.js';
import { relayingSuite } from './outbox/relaying.js';
import { refusedRowSuite, resultsSuite, resultsUnderTestSuite } from './outbox/results.js';
import { seriesAndBulkSuite } from './outbox/series-and-bulk.js';
import { stepSuite } from './outbox/steps.js';
import { writingSuite } from './outbox/writing.js';

const redis = useRedis();
const onEachStore = describe.each([
  ['redis', redis.options],
  ['memory', (more?) => ({ store: 'memory', ...more })],
]);

onEachDatabase((database) => {
  onEachStore('the outbox of the %s store', (store, options) => {
    writingSuite(database, options);
    seriesAndBulkSuite(database, options);
    equivalenceSuite(database, options);
    relayingSuite(database, options, store);
    duplicatesSuite(database, options);
    resultsSuite(database, options);
  });
  duplicatesUnderTestSuite(database);
  resultsUnderTestSuite(database);
  refusedRowSuite(database, redis);
});

onEachStore('the %s store', (_, options) => stepSuite(options));
