"""What Paddle's variables hold, besides tensors and arrays of them."""

from oarlock import VarKind

STEP_SCOPES, READER, RAW = "STEP_SCOPES", "READER", "RAW"
FEED_MINIBATCH, FEED_LIST, FETCH_LIST = "FEED_MINIBATCH", "FEED_LIST", "FETCH_LIST"
#: By their numbers in a file.
KINDS: dict[int, str] = {
    **dict(enumerate([VarKind.TENSOR, "SELECTED_ROWS", FEED_MINIBATCH, FETCH_LIST, STEP_SCOPES], 7)),
    **dict(enumerate(["LOD_RANK_TABLE", VarKind.TENSOR_ARRAY, "PLACE_LIST", READER], 12)),
    **{
        17: RAW,
        18: "TUPLE",
        25: "STRING",
        26: "STRINGS",
        27: "VOCAB",
        28: FEED_LIST,
        30: "SPARSE_COO",
        31: "SPARSE_CSR",
    },
}
#: The key in `Variable.metadata` for how many levels of sequences a tensor has.
LOD_LEVEL = "lod_level"
