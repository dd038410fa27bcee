"""Tools for people who bring up devices and write ops. Each command of that name is a function here."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oarlock.extend import on_first_use

if TYPE_CHECKING:
    from oarlock_tools.benchmarking import Benchmark as Benchmark
    from oarlock_tools.benchmarking import bench as bench
    from oarlock_tools.describing import describe as describe
    from oarlock_tools.diffing.search import Difference as Difference
    from oarlock_tools.diffing.search import diff as diff
    from oarlock_tools.page import html_page as html_page
    from oarlock_tools.placement import Report as Report
    from oarlock_tools.placement import check as check
    from oarlock_tools.profiling import Profile as Profile
    from oarlock_tools.profiling import profile as profile
    from oarlock_tools.support.matrix import OpMatrix as OpMatrix
    from oarlock_tools.support.matrix import ops as ops
    from oarlock_tools.support.page import matrix_page as matrix_page
    from oarlock_tools.testing import conform as conform
else:
    __getattr__ = on_first_use(
        __name__,
        benchmarking="Benchmark bench",
        describing="describe",
        diffing__search="Difference diff",
        page="html_page",
        placement="Report check",
        profiling="Profile profile",
        support__matrix="OpMatrix ops",
        support__page="matrix_page",
        testing="conform",
    )
