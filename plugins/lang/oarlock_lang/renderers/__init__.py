"""Each renderer writes a trace in one language. Its writer has a method for each kind of statement."""
