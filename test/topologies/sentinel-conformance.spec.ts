import { randomUUID } from 'node:crypto';
import { describeConformance } from '../conformance/suite.js';
import { startSentinels } from './support/sentinel.mjs';

let group;
beforeAll(async () => void (group = await startSentinels()), 90_000);
afterAll(() => group.stop());

describe('through Sentinel', () => {
  describeConformance(() => ({ redis: group.options(), prefix: randomUUID() }));
});
