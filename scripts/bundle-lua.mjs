// Puts each script of store/redis/lua together with the files of lib/ that it names, as one TypeScript module.
//   run('lib/x', ...)  runs a file, which gets the arguments as `...`, and returns what it returns
//   require('lib/x')   does so the first time, and afterwards returns the same value
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const FOLDER = join(import.meta.dirname, '../libs/delay-queue/src/store/redis/lua');
const BUNDLE = join(FOLDER, 'bundle.generated.ts');

const names = readdirSync(FOLDER, { recursive: true })
  .filter((file) => file.endsWith('.lua'))
  .map((file) => file.replaceAll('\\', '/').slice(0, -'.lua'.length))
  .sort();
const isLibrary = (name) => name.startsWith('lib/');
const identifier = (name) => name.replace(/[/-](\w)/g, (_, letter) => letter.toUpperCase());

/** Without comments and indentation, since a script is sent whole once on each connection. */
const sourceOf = (name) =>
  readFileSync(join(FOLDER, `${name}.lua`), 'utf8').replace(/^\s*(--.*)?\r?\n|^ +/gm, '');

/** The nearest first, since those run most often. */
function filesOf(script) {
  const found = new Set([script]);
  for (const name of found) {
    for (const [, other] of sourceOf(name).matchAll(/\b(?:require|run)\('([^']+)'/g))
      found.add(other);
  }
  return [...found].slice(1);
}

// Redis makes a script's functions anew on every run. As a branch of one function, a file costs
// nothing until it is run.
const HEAD = `local loaded, run = { ['lib/script'] = false, ['lib/keys'] = false, ['lib/topic'] = false }, nil
local function require(file)
local value = loaded[file]
if value then return value end
value = run(file)
loaded[file] = value
return value
end
function run(file, ...)
`;

function declarationOf(name) {
  if (isLibrary(name)) {
    const branch = `if file == '${name}' then\ndo\n${sourceOf(name)}end\nreturn\nend\n`;
    return `const ${identifier(name)} = ${JSON.stringify(branch)};`;
  }
  const parts = [
    'head',
    ...filesOf(name).map(identifier),
    JSON.stringify(`end\n${sourceOf(name)}`),
  ];
  return `export const ${identifier(name)} = ${parts.join(' + ')};`;
}

const text = [
  '// Made by scripts/bundle-lua.mjs from the files beside this one.',
  `const head: string = ${JSON.stringify(HEAD)};`,
  ...names.filter(isLibrary).map(declarationOf),
  ...names.filter((name) => !isLibrary(name)).map(declarationOf),
  '',
].join('\n');
// Rewriting it would make the build look stale.
if (!existsSync(BUNDLE) || readFileSync(BUNDLE, 'utf8') !== text) writeFileSync(BUNDLE, text);
