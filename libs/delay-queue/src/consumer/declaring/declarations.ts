// Who declares what for a topic, and what that comes to. docs/internals/architecture.md has the rules.
import { isDeepStrictEqual } from 'node:util';
import {
  type Declared,
  type InForce,
  parseSettings,
  type TopicSettings,
} from '../../store/declaration-store.js';

/** By name: those of `TopicSettings`, `onDead`, and for each series `repeat <id>`. None is `undefined`. */
export type Options = Readonly<Record<string, unknown>>;

/** What the processes of one generation declare: those that booted in a row with the same options. */
export interface Declaration {
  /** The store's time at the first of those boots, so a higher one is later. */
  readonly generation: number;
  readonly options: Options;
  /** Since when none of them has been connected, by the store's clock. */
  readonly goneAtMs?: number;
}

/** How often to look whether another generation still runs, and how long its options then outlast it. */
const LOOK_MS = 3000;
const GRACE_MS = 4000;
const SERIES_GRACE_MS = 40_000;
const NOTICES_LOOK_MS = 3_600_000;
const NOTICES_GRACE_MS = 24 * 3_600_000;

export const seriesOption = (id: string) => `repeat ${id}`;

export function optionsOf(
  settings: TopicSettings | undefined,
  onDead: boolean | undefined,
  series: readonly { id: string; by: string }[],
): Options {
  const ofSeries = series.map(({ id, by }) => [seriesOption(id), by]);
  const entries = [...Object.entries({ ...settings, onDead }), ...ofSeries];
  return Object.fromEntries(entries.filter(([, value]) => value)) as Options;
}

const only = (options: Options, isKept: (name: string) => boolean): Options =>
  Object.fromEntries(Object.entries(options).filter(([name]) => isKept(name)));

const isAnything = ({ options }: Declaration) => Object.keys(options).length > 0;

/** For each option, the latest generation that has it wins. */
export const winnerOf = (all: readonly Declaration[], name: string) =>
  all.findLast(({ options }) => name in options);

/** `undefined` if the store has none that can be read. */
export function parseDeclarations(json: string | undefined): Declaration[] | undefined {
  try {
    return (JSON.parse(json ?? '') as Declaration[]).filter(isAnything);
  } catch {
    return undefined;
  }
}

/** The declaration of a process that may have reached the store long after its boot. */
export function atBoot(
  all: readonly Declaration[],
  options: Options,
  bootMs: number,
  nowMs: number,
) {
  const lastMs = all.at(-1)?.generation ?? 0;
  // After the store's clock has stepped back, a boot is still later than those before.
  let generation = lastMs > nowMs ? lastMs : Math.ceil(bootMs);
  const before = all.findLast((one) => one.generation <= generation);
  if (before?.generation && isDeepStrictEqual(before.options, options)) {
    return { generation: before.generation, options };
  }
  while (all.some((one) => one.generation === generation)) generation++;
  return { generation, options };
}

/**
 * Puts this process's declaration in its place. What is in force with none behind it, as in data of
 * a release that kept none, joins as that of an earliest generation, so that it lapses like any other.
 */
export function complete(all: readonly Declaration[], own: Declaration, stored: Declared) {
  const known = [...all.filter(({ generation }) => generation !== own.generation), own];
  const found = optionsOf(parseSettings(stored.settings), stored.onDead, stored.series);
  const unowned = { generation: 0, options: only(found, (name) => !winnerOf(known, name)) };
  return [unowned, ...known].filter(isAnything).sort((a, b) => a.generation - b.generation);
}

/** When an option of a generation that has gone lapses. It need not linger if a running one has it too. */
function lapseAtMs(all: readonly Declaration[], name: string, goneAtMs: number): number {
  const hasHeir = all.some((one) => one.goneAtMs === undefined && name in one.options);
  if (hasHeir) return goneAtMs + GRACE_MS;
  // It only deletes, so nothing is gained by waiting.
  if (name === 'keepDead') return goneAtMs;
  if (name === 'onDead') return goneAtMs + NOTICES_GRACE_MS;
  return goneAtMs + (name.startsWith(seriesOption('')) ? SERIES_GRACE_MS : GRACE_MS);
}

/** Notes which generations have gone, and drops their options that have lapsed. */
export function afterRollCall(all: readonly Declaration[], areHere: boolean[], nowMs: number) {
  const marked = all.map(({ goneAtMs = nowMs, ...rest }, at): Declaration =>
    areHere[at] ? rest : { ...rest, goneAtMs: Math.min(goneAtMs, nowMs) },
  );
  const lingering = marked.map((one) => {
    const { options, goneAtMs = Infinity } = one;
    return { ...one, options: only(options, (name) => nowMs < lapseAtMs(marked, name, goneAtMs)) };
  });
  return lingering.filter(isAnything);
}

/** How long a process with these options can wait for its next roll call. For ever, if it has its way. */
export function rollCallInMs(all: readonly Declaration[], own: Options, nowMs: number): number {
  const waitsMs = all.flatMap((one) =>
    Object.entries(one.options).map(([name, value]) => {
      if (one.goneAtMs !== undefined) return lapseAtMs(all, name, one.goneAtMs) - nowMs;
      if (winnerOf(all, name) !== one || isDeepStrictEqual(value, own[name])) return Infinity;
      return name === 'onDead' ? NOTICES_LOOK_MS : LOOK_MS;
    }),
  );
  return Math.min(...waitsMs);
}

export function inForce(all: readonly Declaration[]): InForce {
  const merged = Object.assign({}, ...all.map(({ options }) => options)) as Options;
  const { perGroup, digest, history, keepDead } = merged as TopicSettings;
  const settings = { perGroup, digest, history, keepDead };
  return { declarations: JSON.stringify(all), settings, onDead: !!merged.onDead };
}
