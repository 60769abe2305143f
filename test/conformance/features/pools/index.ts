import { closingSuite } from './closing.js';
import { combinationSuite } from './combinations.js';
import { handleSuite } from './handle.js';
import { poolRateSuite } from './rate.js';
import { refusalSuite } from './refusals.js';
import { slotSuite } from './slots.js';
import { surroundingsSuite } from './surroundings.js';

export function poolSuites(options) {
  slotSuite(options);
  poolRateSuite(options);
  combinationSuite(options);
  handleSuite(options);
  closingSuite(options);
  surroundingsSuite(options);
  refusalSuite(options);
}
