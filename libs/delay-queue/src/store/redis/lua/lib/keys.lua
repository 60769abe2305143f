-- The KEYS of every script on a topic. docs/internals/stored-format.md says what each holds.
local KEYS = KEYS
return {
  META = KEYS[1], DUE = KEYS[2], LEASES = KEYS[3], DEAD = KEYS[4], DATA = KEYS[5], STATE = KEYS[6], STARTS = KEYS[7],
  PROGRESS = KEYS[22],
}
