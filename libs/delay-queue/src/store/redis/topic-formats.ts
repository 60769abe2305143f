import type { Keys } from './keys.js';

/** What a lane knows of its topic's format. A script for the wrong one says so, and changes nothing. */
export interface TopicFormat {
  isSecond: boolean;
  readonly format2Keys: readonly string[];
  /** Which topics a call that needs format 2 may move to it. */
  readonly upgrades: 'new' | 'any';
}

/** Outlives the lanes, so that a process learns once that a topic is in format 2. */
export class TopicFormats {
  private readonly inFormat2 = new Set<string>();

  constructor(
    private readonly keys: Keys,
    private readonly upgradeFormat: boolean,
  ) {}

  of(topic: string): TopicFormat {
    const { inFormat2 } = this;
    return {
      get isSecond() {
        return inFormat2.has(topic);
      },
      set isSecond(isSecond) {
        if (isSecond) inFormat2.add(topic);
        else inFormat2.delete(topic);
      },
      format2Keys: this.keys.topic(topic, 2),
      upgrades: this.upgradeFormat ? 'any' : 'new',
    };
  }
}
