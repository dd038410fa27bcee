import os
import shutil
import sys
import tempfile

import hypothesis
import pytest

import support
from oarlock_core import registry

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    """Install the toy devices before anything looks for plugins. Only this process sees them."""
    config.toy_site = tempfile.mkdtemp(prefix="oarlock-toy-")
    config.add_cleanup(lambda: shutil.rmtree(config.toy_site))
    support.install(config.toy_site, support.ROOT / "tests" / "packages" / "toy")
    sys.path.append(config.toy_site)
    os.environ.setdefault("OARLOCK_CACHE_DIR", str(support.ROOT / ".cache" / "kernels"))


@pytest.fixture
def events():
    """What the toy devices have done since the test began."""
    from oarlock_toy import EVENTS

    EVENTS.clear()
    return EVENTS


@pytest.fixture(autouse=True)
def _forget_registrations(monkeypatch):
    """Undo whatever a test passes to `oarlock.register`."""
    monkeypatch.setattr(registry, "_registry", registry.registry())
