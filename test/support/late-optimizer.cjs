// A compiler or a test file ends before most of what V8 optimizes has repaid the work, so this makes
// V8 wait longer. NODE_OPTIONS does not accept the flag, and later versions of Node do not have it.
if (process.versions.node.startsWith('20.')) {
  process.getBuiltinModule('node:v8').setFlagsFromString('--interrupt-budget=1000000');
}
