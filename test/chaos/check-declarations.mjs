// Where consumers give different options. The rules of groups and notices apply there too.
import { isWithin, shows } from './declarations.mjs';
import { CONTESTED, DECLARED, LAPSE_MS } from './plan.mjs';

const BREACHES = {
  [DECLARED.topic]: 'declaration dropped',
  [CONTESTED.topic]: 'latest boot overruled',
};

/** One violation for each span, since all its later looks tend to agree. */
function* checkHeld(topic, declarations, figures) {
  const freezes = declarations.troubles.ofKind('declarer stalled', 'consumer stalled');
  for (const span of declarations.bindingOn(topic)) {
    const looks = declarations.looks.filter(
      (look) => look.topic === topic && isWithin(span, look.from, look.at),
    );
    const isStalled = (look) =>
      freezes.some(({ on, from, at }) => on === span.by && from < look.from && look.at < at);
    figures.boundLooks += looks.length;
    figures[topic === DECLARED.topic ? 'stalledLooks' : 'stalledWinnerLooks'] +=
      looks.filter(isStalled).length;
    const look = looks.find((one) => !shows(one, span.by));
    if (look) yield [BREACHES[topic], { span, look }];
  }
}

function hasLapsed(look) {
  if (look.topic === DECLARED.topic) return !look.perGroup.ordered;
  return Object.keys(CONTESTED.concurrency).some((by) => by !== DECLARED.by && shows(look, by));
}

/** It takes another consumer, connected and undisturbed throughout, to end what the absent one declared. */
function* checkLapsed(cut, { looks, connections, troubles }, figures) {
  const hadTime = (look) => (span) =>
    isWithin(span, cut.from, look.at) &&
    !troubles.wasStruck(span.by, cut.from, look.at) &&
    look.from - cut.from > LAPSE_MS + troubles.stalledMs(span.by, cut.from, look.at);
  const late = looks.filter(
    (look) => look.from > cut.from && look.at < cut.at && connections.some(hadTime(look)),
  );
  figures.lapsedLooks += late.length;
  const look = late.find((one) => !hasLapsed(one));
  if (look) yield ['declaration outlived its process', { cut, look }];
}

/** A success that was recorded under `history` must still be readable at the end of the run. */
function* checkEndings(messages, declarations, figures) {
  const spans = declarations.bindingOn(DECLARED.topic);
  // A full Redis records no endings.
  const floods = declarations.troubles.ofKind('Redis out of memory');
  for (const { runs, ending } of messages) {
    const run = runs.find(({ isAcked }) => isAcked);
    if (!run || !spans.some((span) => isWithin(span, run.endedAt, run.ackedAt))) continue;
    if (floods.some(({ from, at }) => from <= run.ackedAt && at >= run.endedAt)) continue;
    figures.endings++;
    if (ending !== 'completed') yield ['ending missing', { run, ending }];
  }
}

/** Yields the kind and the evidence of each violation. `messages` are those of `DECLARED.topic`. */
export function* checkDeclarations(declarations, messages, figures) {
  for (const topic of Object.keys(BREACHES)) yield* checkHeld(topic, declarations, figures);
  for (const cut of declarations.troubles.ofKind('declarer cut off')) {
    yield* checkLapsed(cut, declarations, figures);
  }
  yield* checkEndings(messages, declarations, figures);
}
