// Puts each script of store/redis/lua together with the files that it requires, as one TypeScript module.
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
  readFileSync(join(FOLDER, `${name}.lua`), 'utf8').replace(/^\s*(--.*)?\n|^ +/gm, '');

function requiredBy(name, found = new Set()) {
  for (const [, required] of sourceOf(name).matchAll(/\brequire\('([^']+)'\)/g)) {
    if (!found.has(required)) requiredBy(required, found.add(required));
  }
  return found;
}

// Redis runs a script from its first line each time. As a branch of one function, a file costs
// nothing until it is required, and then runs once.
const HEAD = `local loaded, run = {}, nil
local function require(name)
local exported = loaded[name]
if exported then return exported end
exported = run(name) or true
loaded[name] = exported
return exported
end
function run(name)
`;
const branchOf = (name) => `if name == '${name}' then\n${sourceOf(name)}end\n`;

const lines = [
  '// Made by scripts/bundle-lua.mjs from the files beside this one.',
  `const head: string = ${JSON.stringify(HEAD)};`,
  ...names
    .filter(isLibrary)
    .map((name) => `const ${identifier(name)} = ${JSON.stringify(branchOf(name))};`),
  ...names
    .filter((name) => !isLibrary(name))
    .map((name) => {
      const parts = ['head', ...[...requiredBy(name)].map(identifier)];
      const rest = JSON.stringify(`end\n${sourceOf(name)}`);
      return `export const ${identifier(name)} = ${parts.join(' + ')} + ${rest};`;
    }),
];
const text = `${lines.join('\n')}\n`;
// Rewriting it would make the build look stale.
if (!existsSync(BUNDLE) || readFileSync(BUNDLE, 'utf8') !== text) writeFileSync(BUNDLE, text);
