import type { Limits } from '../values/limits.js';
import type { History, Retention } from '../values/retention.js';

/** The declared options that the store itself obeys. Equal settings have the same JSON. */
export interface TopicSettings {
  readonly perGroup?: Limits & { readonly ordered?: true };
  readonly digest?: true;
  readonly history?: History;
  readonly keepDead?: Retention;
}

export const usesGroups = ({ perGroup, digest }: TopicSettings) => !!(perGroup ?? digest);

export function parseSettings(json = '{}'): TopicSettings {
  try {
    return { ...(JSON.parse(json) as TopicSettings) };
  } catch {
    // The scripts, too, take damaged settings for none.
    return {};
  }
}

/** A series that a handler has declared. */
export interface DeclaredSeries {
  readonly id: string;
  /** Names the rule and payload in force. It is empty once a `repeat` call has overruled them. */
  readonly by: string;
  /** It has not been cancelled, and has not come to its end. */
  readonly exists: boolean;
}

/** What a topic has stored of its handlers' declarations. The two texts are JSON. */
export interface Declared {
  /** It changes whenever either text does. */
  readonly revision: string;
  readonly declarations?: string;
  readonly settings?: string;
  readonly onDead: boolean;
  readonly series: readonly DeclaredSeries[];
  readonly nowMs: number;
}

export interface InForce {
  /** Who declares what, as JSON. The store only keeps it. */
  readonly declarations: string;
  readonly settings: TopicSettings;
  /** Whether deaths store notices. */
  readonly onDead: boolean;
}

/** Shows other processes that this one is connected, even while it is stalled. */
export interface Attendance {
  /** Resolves once they can see it. */
  seen(): Promise<void>;
  leave(): void;
}

/** The steps from which `consumer/declaring` keeps what handlers declare in force. */
export interface DeclarationStore {
  read(topic: string): Promise<Declared>;
  /** Resolves to the new revision, or to false if `revision` is no longer the topic's. */
  write(topic: string, revision: string, inForce: InForce): Promise<string | false>;
  /** Ends a declared series if it is still `by`'s, and says whether there was one to end. */
  endSeries(topic: string, id: string, by: string): Promise<boolean>;
  attend(topic: string, generation: number): Attendance;
  /** Whether any process attends. In doubt, one does. */
  isAttended(topic: string, generation: number): Promise<boolean>;
}
