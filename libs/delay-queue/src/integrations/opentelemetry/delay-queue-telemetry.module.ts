import { Global, Injectable, Module, type OnApplicationShutdown } from '@nestjs/common';
import { metrics, trace } from '@opentelemetry/api';
import type { Runtime } from '../../module/runtime.js';
import { RUNTIME_OBSERVER } from '../../module/tokens.js';
import { observeBacklog } from './backlog.js';
import { SCOPE } from './conventions.js';
import { OpenTelemetryInstruments } from './instruments.js';
import { Measures } from './measures.js';
import { Spans } from './spans.js';

@Injectable()
class QueueObserver implements OnApplicationShutdown {
  private stopObserving?: () => void;

  /** Runs before any lifecycle hook, so a message that recovery makes dead is counted too. */
  readonly observe = (runtime: Runtime): void => {
    const meter = metrics.getMeter(SCOPE);
    const measures = new Measures(meter);
    const spans = new Spans(trace.getTracer(SCOPE));
    measures.countOutcomes(runtime.events);
    const instruments = new OpenTelemetryInstruments(spans, measures);
    runtime.telemetry.instruments = instruments;
    runtime.chain.wrapIn(instruments);
    this.stopObserving = observeBacklog(meter, runtime);
  };

  onApplicationShutdown(): void {
    this.stopObserving?.();
  }
}

/**
 * Reports traces and metrics to the global OpenTelemetry providers. Import it beside
 * `DelayQueueModule`. Start the SDK before the app: a meter that is made earlier records nothing.
 */
@Global()
@Module({
  providers: [
    QueueObserver,
    {
      provide: RUNTIME_OBSERVER,
      inject: [QueueObserver],
      useFactory: ({ observe }: QueueObserver) => observe,
    },
  ],
  exports: [RUNTIME_OBSERVER],
})
export class DelayQueueTelemetryModule {}
