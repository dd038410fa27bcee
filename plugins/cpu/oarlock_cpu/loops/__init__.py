"""The compiled loops. A function that a `Loop` names returns one as `loop(args, start, stop)`, over a range of items.

A loop checks nothing and cannot fail: the specs' shape rules have run by then. It may read a tile's width past the end
of a row, since all memory has `host.SLACK` after it, but never stores or sums what it finds there. A loop that takes
a fourth argument gets `host.SCRATCH` bytes of its thread's own to work in.
"""
