export const FAR = new Date('2120-01-01T00:00:00Z');
export const PAST = new Date('2020-01-01T00:00:00Z');
export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
export const YEAR_MS = 365 * DAY_MS;
