export const NAMES = { ours: 'nestjs-delay-queue', bullmq: 'BullMQ', 'bee-queue': 'bee-queue' };

/** Three significant digits. */
export const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en-US');

export function table(head, rows) {
  return [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
}

export const perSecond = (value) => `${figure(value)}/s`;
export const ms = (value) => `${figure(value)} ms`;
export const times = (value) => `${figure(value)}×`;
export const lossMark = (isLost) => (isLost ? ' (**we lose**)' : '');

/** A ratio against another queue, which favours this library above 1. */
export const gain = (ratio) => times(ratio) + lossMark(ratio < 1);
