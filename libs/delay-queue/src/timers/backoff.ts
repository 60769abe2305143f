/** The pause after the nth failure in a row: doubling, capped, less up to a quarter for jitter. */
export function backoffMs(failures: number, firstMs: number, maxMs: number): number {
  const fullMs = Math.min(firstMs * 2 ** Math.min(failures - 1, 50), maxMs);
  return Math.ceil(fullMs * (1 - Math.random() / 4));
}
