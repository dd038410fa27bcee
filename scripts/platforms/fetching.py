"""Puts other systems' programs into folders under `.cache/platforms`. Nothing is installed system-wide."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "scripts"))


def require(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        sys.exit(f"this needs {' and '.join(missing)} on the PATH; see CONTRIBUTING.md")


def once(name: str, fill: Callable[[Path], None]) -> Path:
    folder = ROOT / ".cache" / "platforms" / name
    if not (receipt := folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        fill(folder)
        receipt.touch()
    return folder


def from_conda(folder: Path, *arguments: str) -> None:
    require("micromamba")
    subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *arguments], check=True)


def from_debian(folder: Path, suite: str, architecture: str, *packages: str) -> None:
    """Unpack packages with all that they need, from the mirror that this system's apt uses."""
    require("apt-get", "dpkg")
    listing = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"]
    mirror, state = subprocess.check_output(listing, text=True).split()[0], folder / "apt"
    (state / "archives" / "partial").mkdir(parents=True)
    (state / "lists" / "partial").mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(f"deb {mirror} {suite} main\n")
    settings = {
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "APT::Architecture": architecture,
        "APT::Architectures::": architecture,
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--download-only", "--no-install-recommends", *packages], check=True)
    for archive in (state / "archives").glob("*.deb"):
        subprocess.run(["dpkg", "-x", archive, folder], check=True)
    shutil.rmtree(state)


def install_oarlock(site: Path, *platforms: str) -> None:
    """Install this checkout with its `cpu` device, for Python 3.11 on another platform."""
    wheels, pip = site.with_name("wheels"), [sys.executable, "-m", "pip", "--quiet"]
    for folder in site, wheels:
        shutil.rmtree(folder, ignore_errors=True)
    subprocess.run([*pip, "wheel", "--no-deps", "-w", wheels, ROOT, ROOT / "plugins" / "cpu"], check=True)
    options = [
        "--target",
        site,
        "--python-version=3.11",
        "--only-binary=:all:",
        *(f"--platform={x}" for x in platforms),
    ]
    subprocess.run([*pip, "install", *options, *wheels.iterdir()], check=True)
