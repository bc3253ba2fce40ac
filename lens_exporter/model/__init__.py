"""The typed records that the layers pass to each other, one file a subject.

The ledger stores the values of the enums, so a value never changes its meaning. A record that is made for
every row is a `Struct`, which takes a fifth of the time of a named tuple.
"""
