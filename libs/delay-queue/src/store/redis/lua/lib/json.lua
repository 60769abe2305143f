-- Decodes an object. One that is missing or damaged reads as empty.
return function(text)
  local isReadable, value = pcall(cjson.decode, text or '{}')
  return isReadable and type(value) == 'table' and value or {}
end
