-- Names what is declared for the topic just now. It is empty if nothing ever was.
local topic = require('lib/topic')

local text = (topic.settingsJson or '') .. (topic.declarationsJson or '')
return text == '' and '' or redis.sha1hex(text)
