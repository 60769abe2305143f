import { readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import ts from 'typescript';
import { PAGES } from './pages.js';

/**
 * Each block is a module of its own, padded so that an error gives its line in the page. One that
 * begins with its file's name, as in `// app.module.ts`, can be imported by the blocks beside it.
 */
function blocksOf(page, text = readFileSync(page, 'utf8')) {
  return [...text.matchAll(/^ *```(?:ts|typescript)\b.*\n([^]*?)^ *```/gm)].map((match) => {
    const line = text.slice(0, match.index).split('\n').length;
    const name = /^\/\/ (\S+\.ts)\n/.exec(match[1])?.[1] ?? `${basename(page)}.${line}.ts`;
    return { page, line, path: resolve(dirname(page), name), code: '\n'.repeat(line) + match[1] };
  });
}

const blocks = PAGES.flatMap((page) => blocksOf(page));
const [wrong] = blocksOf(
  'wrong.md',
  "```ts\nimport { DelayQueueModule } from 'nestjs-delay-queue';\nDelayQueueModule.forRoot({ prefix: 1 });\n```",
);

let program;
beforeAll(() => {
  const sources = new Map([...blocks, wrong].map(({ path, code }) => [path, code]));
  // With no `paths`, the package's name leads to the built declarations, as it does for a user.
  const options = {
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.NodeNext,
    types: ['node'],
    strict: true,
    isolatedModules: true,
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
    noEmit: true,
  };
  const host = ts.createCompilerHost(options);
  host.fileExists = (path) => sources.has(path) || ts.sys.fileExists(path);
  host.readFile = (path) => sources.get(path) ?? ts.sys.readFile(path);
  program = ts.createProgram([...sources.keys()], options, host);
}, 180_000);

function errorsIn({ page, path }) {
  const file = program.getSourceFile(path);
  return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
    ({ start, messageText }) =>
      `${page}:${file.getLineAndCharacterOfPosition(start).line + 1} ${ts.flattenDiagnosticMessageText(messageText, ' ')}`,
  );
}

test('a wrong example is caught', () => {
  expect(errorsIn(wrong)).toEqual([expect.stringMatching(/^wrong\.md:3 .*not assignable/)]);
});

test.each(blocks)('the example at $page:$line compiles', (block) => {
  expect(errorsIn(block)).toEqual([]);
});
