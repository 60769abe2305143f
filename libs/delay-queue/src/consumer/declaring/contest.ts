// During a deploy, processes disagree on a series or on a topic's settings. One side's are stored, and
// the other side asks whether any process still stands by them.

/** How long the processes behind what is stored have to say that they still run. */
export const GRACE_MS = 2000;

/** A contest is looked at after a share of its age, so that a long one costs next to nothing. */
export const contestPauseMs = (ageMs: number) => Math.max(GRACE_MS, ageMs / 10);
