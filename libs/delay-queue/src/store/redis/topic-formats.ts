import type { Keys } from './keys.js';

/** What a lane knows of its topic's format. A script for the wrong one says so, and changes nothing. */
export interface TopicFormat {
  isSecond: boolean;
  readonly format2Keys: readonly string[];
  /** It has had `history`, `keepDead` or an `@OnDead`. The scripts for that serve any topic. */
  readonly isTracked: boolean;
  noteTracked(): void;
  readonly trackingKeys: readonly string[];
  /** Which topics a call that needs format 2 may move to it. */
  readonly upgrades: 'new' | 'any';
}

/** Outlives the lanes, so that a process learns once that a topic is in format 2, or is tracked. */
export class TopicFormats {
  private readonly inFormat2 = new Set<string>();
  private readonly tracked = new Set<string>();

  constructor(
    private readonly keys: Keys,
    private readonly upgradeFormat: boolean,
  ) {}

  of(topic: string): TopicFormat {
    const { inFormat2, tracked } = this;
    return {
      get isSecond() {
        return inFormat2.has(topic);
      },
      set isSecond(isSecond) {
        if (isSecond) inFormat2.add(topic);
        else inFormat2.delete(topic);
      },
      format2Keys: this.keys.topic(topic, 2),
      get isTracked() {
        return tracked.has(topic);
      },
      noteTracked: () => void tracked.add(topic),
      trackingKeys: this.keys.tracking(topic),
      upgrades: this.upgradeFormat ? 'any' : 'new',
    };
  }
}
