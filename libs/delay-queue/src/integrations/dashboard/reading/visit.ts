import type { ComponentChildren } from 'preact';
import type { DelayQueueAdmin, DelayQueueService } from '../../../index.js';
import type { Address } from '../shared/address.js';
import type { Survey } from './survey.js';

/** One request, and what there is to answer it with. */
export interface Visit {
  readonly admin: DelayQueueAdmin;
  readonly queue: DelayQueueService;
  readonly survey: Survey;
  readonly readOnly: boolean;
  readonly address: Address;
  /** An IANA zone, in which to show times. */
  readonly zone: string;
}

export interface Page {
  readonly title: string;
  readonly body: ComponentChildren;
  /** Default 200. */
  readonly status?: number;
  /** How soon the browser asks for it again. Default: never, and the page says so. */
  readonly refresh?: 'live' | 'at-once';
}
