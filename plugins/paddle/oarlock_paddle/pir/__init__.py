"""Programs in Paddle 3's PIR JSON format, read into the operators of the protobuf format.

`document` checks the JSON and gives plain nodes. `translation` walks them, and has each op's `Rule` write its
equivalent with a `Writer`. Most rules are rows of `table`; the rest are functions in `creation`, `composed`, `indexing`
and `control`.
"""
