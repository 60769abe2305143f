-- Redis keeps a small hash or set as a list, which it searches from end to end for each member. One
-- of more than 64 bytes switches it to a table. This one is never a valid id or group.
return string.rep('\255', 65)
