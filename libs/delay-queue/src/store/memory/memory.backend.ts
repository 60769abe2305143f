import type { Backend } from '../backend.js';
import { MemoryAdminStore } from './memory-admin.store.js';
import { MemoryDeclarationStore } from './memory-declaration.store.js';
import { type MemoryDuplicateOptions, MemoryDuplicateStore } from './memory-duplicate.store.js';
import { MemoryOutboxStore } from './memory-outbox.store.js';
import { MemoryPermitStore } from './memory-permit.store.js';
import { MemoryQueueStore } from './memory-queue.store.js';
import { MemoryTopics } from './memory-topic.js';
import { MemoryWaitStore } from './memory-wait.store.js';

export function createMemoryBackend(options: MemoryDuplicateOptions): Backend {
  const topics = new MemoryTopics(options.clock);
  const duplicates = new MemoryDuplicateStore(options);
  return {
    queue: new MemoryQueueStore(topics, options.clock),
    admin: new MemoryAdminStore(topics, options.clock),
    declarations: new MemoryDeclarationStore(topics),
    waits: new MemoryWaitStore(topics),
    permits: new MemoryPermitStore(options.clock),
    duplicates,
    outbox: new MemoryOutboxStore(),
    open: () => Promise.resolve(),
    problems: () => Promise.resolve([]),
    close: () => Promise.resolve(duplicates.close()),
  };
}
