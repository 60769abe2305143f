-- The KEYS that only a tracked topic uses.
return {
  HISTORY = KEYS[15], ENDED = KEYS[16], NOTICE_DUE = KEYS[17], NOTICE_DATA = KEYS[18], NOTICE_META = KEYS[19],
  WAITERS = KEYS[21],
}
