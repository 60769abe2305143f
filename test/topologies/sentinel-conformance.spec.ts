import { randomUUID } from 'node:crypto';
import { describeThroughSentinel } from '../conformance/topologies.js';
import { startSentinels } from './support/sentinel.mjs';

let group;
beforeAll(async () => void (group = await startSentinels()), 90_000);
afterAll(() => group.stop());

describe('through Sentinel', () => {
  describeThroughSentinel(() => ({ redis: group.options(), prefix: randomUUID() }));
});
