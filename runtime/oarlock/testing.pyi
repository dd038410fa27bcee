from oarlock_tools.testing import *  # noqa: F403
