-- Ends attempts as their owners report. On a topic with large records, it may take only the first few.
--
-- args:   ids; their tokens, or the one that they share; their outcomes, or false if all have succeeded.
--         An outcome is false for a success, or what end-attempt.lua takes after the state; the sizes of
--         their results, or false
-- blob:   those results
-- values: a code for each, or one for all; how many it took
local script = require('lib/script')
local ids, tokens, outcomes, resultSizes = unpack(script.args)

-- A death or a series reads its record.
ids = outcomes and { unpack(ids, 1, run('lib/affordable', ids)) } or run('lib/endable', ids)
return script.reply({ run('lib/settle-attempts', ids, tokens, outcomes, resultSizes), #ids })
