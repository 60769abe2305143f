import { Inject, Module, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { lifecyclesOf } from './lifecycle.js';

/**
 * Handlers may run only while the app's providers work, but a global module boots before the app's
 * own and is destroyed after them. Nest runs hooks in the order of each module's internal
 * `distance`, so one module stands at each end. The last to boot starts the handlers. The order of
 * shutdown differs between majors, so whichever is destroyed first drains them.
 */
abstract class EdgeModule implements OnModuleDestroy {
  constructor(
    protected readonly modules: ModulesContainer,
    distance: number,
  ) {
    for (const module of modules.values()) {
      if (module.metatype === new.target) module.distance = distance;
    }
  }

  async onModuleDestroy(): Promise<void> {
    await lifecyclesOf(this.modules)[0]?.drain();
  }
}

@Module({})
export class DelayQueueFirstModule extends EdgeModule {
  constructor(@Inject(ModulesContainer) modules: ModulesContainer) {
    super(modules, Infinity);
  }
}

@Module({})
export class DelayQueueLastModule extends EdgeModule implements OnApplicationBootstrap {
  constructor(@Inject(ModulesContainer) modules: ModulesContainer) {
    super(modules, -Infinity);
  }

  onApplicationBootstrap(): void {
    lifecyclesOf(this.modules)[0]?.start();
  }
}
