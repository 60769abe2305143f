-- Stores messages. On a topic with large records, it may take only the first few.
--
-- args:   ids; due codes (see due-times.lua); record sizes; then keep flags, labels and longest waits,
--         each false if no message has one
-- blob:   the records
-- values: whether the topic is new; a status for each, or one for all; the due time of each that it took or,
--         if it took all and each is due as asked, the microsecond from which the first one's delay counts
local script = require('lib/script')

return script.reply(run('lib/store-messages', script.args, ARGV[4]))
