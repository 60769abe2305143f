-- Once a topic has held a record of over 2 KiB, its scripts count bytes as well as messages.
local bytes = ...
if bytes > 2048 and not require('lib/topic').isLarge then
  require('lib/script').write('HSET', require('lib/keys').META, 'large', '1')
end
