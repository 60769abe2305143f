import { randomUUID } from 'node:crypto';
import { describeConformance } from '../conformance/suite.js';
import { startCluster } from './support/cluster.mjs';

let cluster;
beforeAll(async () => void (cluster = await startCluster()), 90_000);
afterAll(() => cluster.stop());

describe('on a Cluster', () => {
  describeConformance(() => ({ redis: cluster.client(), prefix: randomUUID() }));
});
