from oarlock_paddle.proto import *  # noqa: F403
