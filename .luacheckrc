-- What Redis gives a script. `require` comes from scripts/bundle-lua.mjs.
std = 'lua51'
read_globals = { 'redis', 'KEYS', 'ARGV', 'bit', 'cjson', 'cmsgpack', 'struct' }
max_line_length = 120
