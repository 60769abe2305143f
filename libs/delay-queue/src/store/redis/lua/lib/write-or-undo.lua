-- A server may refuse any write that adds, even part of the way through a script. So a message
-- enters its new set first, then its state or record is written, and only then does it leave its
-- old set. This is the second step. If it is refused, `undo` takes the first back.
-- It takes `undo`, and then the command.
local undo = ...
local ok, result = pcall(require('lib/script').write, select(2, ...))
if ok then return result end
undo()
error(result, 0)
