"""LoD, by which Paddle packs a batch of sequences into one tensor.

In Paddle it travels with a tensor, unseen. `reading` makes each level a variable of its own, a vector of lengths, and
hands it to the ops that need it. `writing` takes that away again. `rules` says what each op does with LoD.
"""
