-- What Redis gives a script. `require` and `run` come from scripts/bundle-lua.mjs.
std = 'lua51'
read_globals = { 'redis', 'KEYS', 'ARGV', 'bit', 'cjson', 'cmsgpack', 'struct', 'run' }
max_line_length = 120
