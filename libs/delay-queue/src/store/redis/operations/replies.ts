// Shapes that the replies of several scripts share.

/** For an operation whose values are its results, one for each call. */
export const valuesAsResults = <Result>({ values }: { values: Result[] }) => values;

/** A result code for each call, or one that stands for them all, which is cheaper to send. */
export type Codes = 0 | 1 | 2 | (0 | 1 | 2)[];

export const codeAt = (codes: Codes, at: number) =>
  typeof codes === 'number' ? codes : codes[at]!;

export const toMs = (us: number | string) => Math.floor(Number(us) / 1000);

/** Texts that were joined by the byte 255, which UTF-8 never has. */
export function splitTexts(joined: Buffer | null | undefined): string[] {
  if (!joined?.length) return [];
  const raw = joined.toString('latin1');
  const texts = raw.split('\xff');
  return /[\x80-\xfe]/.test(raw)
    ? texts.map((text) => Buffer.from(text, 'latin1').toString())
    : texts;
}
