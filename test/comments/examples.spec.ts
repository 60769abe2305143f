import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import ts from 'typescript';

const LIBRARY = 'libs/delay-queue/src';
const SCOPE = resolve('test/comments/scope.fixture.ts');

/** Each `@example` of a file, as a function. One that stands on an option is checked as that option. */
function examplesIn(file: string) {
  const text = readFileSync(join(LIBRARY, file), 'utf8');
  return Array.from(text.matchAll(/@example\b(.*?)\*\/\s*(\w+\??:)?/gs), (match) => {
    const before = text.slice(0, match.index);
    const place = `${file}:${before.split('\n').length}`;
    // A decorator is written `\@Name`, or an editor would take it for a tag.
    const block = match[1].replace(/^ *\* ?/gm, '').replaceAll('\\@', '@');
    const code = /^```ts\n(.+)^```$/ms.exec(block)?.[1];
    if (!code) throw new Error(`The example at ${place} needs a \`\`\`ts block.`);
    const owner = match[2] && [...before.matchAll(/^export interface (\w+)/gm)].at(-1)[1];
    const body = owner ? `return { ${code} } satisfies Partial<${owner}>;` : code;
    return { place, source: `void async function () {\n${body}\n};\n` };
  });
}

/** Compiles the examples after the scope's text, against the built declarations. */
function errorsIn(examples: { place: string; source: string }[]) {
  let text = readFileSync(SCOPE, 'utf8');
  const starts = examples.map(({ source }) => (text += source).length - source.length);
  const { config } = ts.readConfigFile('tsconfig.json', ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(
    { ...config.compilerOptions, paths: {} },
    resolve('.'),
  );
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => (resolve(path) === SCOPE ? text : ts.sys.readFile(path));
  const program = ts.createProgram([SCOPE], options, host);
  return ts.getPreEmitDiagnostics(program, program.getSourceFile(SCOPE)).map((error) => ({
    place: examples[starts.findLastIndex((start) => start <= error.start)]?.place ?? SCOPE,
    message: ts.flattenDiagnosticMessageText(error.messageText, '\n'),
  }));
}

it("compiles every example in the library's comments, and refuses a wrong one", () => {
  const files = readdirSync(LIBRARY, { recursive: true, encoding: 'utf8' });
  const examples = files.filter((file) => /\.tsx?$/.test(file)).flatMap(examplesIn);
  const wrong = { place: 'wrong', source: "queue.schedule('mail', 1, { dealy: '1m' });" };

  expect(examples.length).toBeGreaterThan(40);
  expect(errorsIn([...examples, wrong])).toEqual([
    { place: 'wrong', message: expect.stringContaining('dealy') },
  ]);
}, 120_000);
