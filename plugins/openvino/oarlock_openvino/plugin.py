"""The entry point."""

import oarlock

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_engines() -> list[oarlock.EngineType]:
    from oarlock_openvino.engine import OpenVino

    return [oarlock.EngineType("openvino", OpenVino)]
