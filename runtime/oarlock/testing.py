"""Checks for the authors of devices and ops. The tools plugin lends them."""

from oarlock._names import lend_to as _lend_to

__getattr__, __dir__ = _lend_to(globals())
