import * as boss from './pg-boss.mjs';

export const startWorker = (servers, handle) => boss.startWorker(servers, handle, true);
export const { startProducer } = boss;
