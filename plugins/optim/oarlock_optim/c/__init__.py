"""The C ABI: the header, the library's two halves, and the command that compiles them."""
