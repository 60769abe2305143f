-- Finds a series that is pending or running. Returns nothing if the id is anything else.
local pending, states, record = require('lib/pending'), require('lib/state'), require('lib/record')

local id = ...
local state = states.load(id)
local phase, at = states.view(state, pending.timeOf(id))
local bytes = phase and phase ~= 'D' and record.load(id)
local headers = record.headersOf(bytes)
if headers['repeat'] then return { state = state, at = at, bytes = bytes, headers = headers } end
