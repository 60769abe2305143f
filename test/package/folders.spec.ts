import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const LIBRARY = 'libs/delay-queue/src';

/** For each folder: the other folders that its own files import, each with one such file. */
function readImports() {
  const imports = new Map();
  for (const file of readdirSync(LIBRARY, { recursive: true })) {
    if (!/\.tsx?$/.test(file)) continue;
    const folder = dirname(file);
    if (!imports.has(folder)) imports.set(folder, new Map());
    const text = readFileSync(join(LIBRARY, file), 'utf8');
    for (const [, path] of text.matchAll(/(?:from |import |import\()'(\.[^']+)'/g)) {
      const target = dirname(join(folder, path));
      if (target !== folder) imports.get(folder).set(target, file);
    }
  }
  return imports;
}

/** The shortest chain of imports that leads from a folder back to it, if there is one. */
function circleFrom(start, imports) {
  const chains = new Map([[start, []]]);
  for (const [folder, chain] of chains) {
    for (const [target, file] of imports.get(folder) ?? []) {
      const longer = [...chain, `${file} imports ${target}/`];
      if (target === start) return longer.sort().join(', and ');
      if (!chains.has(target)) chains.set(target, longer);
    }
  }
}

it('no folders of the library import each other, even for types or by way of others', () => {
  const imports = readImports();
  const circles = [...imports.keys()].flatMap((folder) => circleFrom(folder, imports) ?? []);
  expect([...new Set(circles)]).toEqual([]);
});
