import { DelayQueueTelemetryModule } from 'nestjs-delay-queue/opentelemetry';
import * as ours from './ours.mjs';

export const open = (port, topic) => ours.open(port, topic, [DelayQueueTelemetryModule]);
