import { endingsSuite } from './endings.js';
import { entrySuite } from './entries.js';
import { givingUpSuite } from './giving-up.js';
import { progressSuite } from './progress.js';
import { returnValueSuite } from './return-values.js';
import { waitSuite } from './wait.js';

export function resultSuites(options) {
  entrySuite(options);
  returnValueSuite(options);
  endingsSuite(options);
  waitSuite(options);
  givingUpSuite(options);
  progressSuite(options);
}
