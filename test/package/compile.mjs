// node compile.mjs <tsconfig>
// As `tsc -p`, but of the declarations in node_modules it checks only the library's. Those of Node,
// Nest, RxJS and ioredis would take most of the time.
import { createRequire } from 'node:module';

// An `import` would have Node scan all of it for the names that it exports.
const ts = createRequire(import.meta.url)('typescript');

const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: (error) => report([error]) };

function report(errors) {
  if (errors.length === 0) return;
  console.error(ts.formatDiagnostics(errors, ts.createCompilerHost({})));
  process.exit(1);
}

const { fileNames, options, errors } = ts.getParsedCommandLineOfConfigFile(
  process.argv[2],
  {},
  host,
);
const program = ts.createProgram(fileNames, options);
const isOurs = ({ fileName }) => !/\/node_modules\/(?!nestjs-delay-queue\/)/.test(fileName);
const ours = program.getSourceFiles().filter(isOurs);
report([...errors, ...ours.flatMap((file) => ts.getPreEmitDiagnostics(program, file))]);
for (const name of fileNames) report(program.emit(program.getSourceFile(name)).diagnostics);
