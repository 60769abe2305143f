-- Decodes an object. One that is missing or damaged reads as empty.
local text = ...
local isReadable, value = pcall(cjson.decode, text or '{}')
return isReadable and type(value) == 'table' and value or {}
