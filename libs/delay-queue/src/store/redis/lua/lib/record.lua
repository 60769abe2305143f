-- A record is a byte of flags; if its lowest bit is set, a 32-bit length and headers as JSON; and the payload.
local script, keys = require('lib/script'), require('lib/keys')

local record = {}

function record.load(id) return script.read('HGET', keys.DATA, id) end

-- Returns the headers, empty if there are none that can be read, and where the payload starts.
function record.headersOf(bytes)
  if not bytes or #bytes < 5 or string.byte(bytes) % 2 == 0 then return {}, 2 end
  local size = struct.unpack('>I4', bytes, 2)
  return run('lib/json', string.sub(bytes, 6, 5 + size)), 6 + size
end

function record.withHeaders(bytes, headers)
  local _, start = record.headersOf(bytes)
  local text = cjson.encode(headers)
  return struct.pack('>BI4', bit.bor(string.byte(bytes), 1), #text) .. text .. string.sub(bytes, start)
end

-- For what is left of a series' occurrence: a dead letter, or a notice.
function record.dropRule(headers) headers['repeat'], headers.repeatFrom, headers.repeatAfter = nil, nil, nil end

return record
