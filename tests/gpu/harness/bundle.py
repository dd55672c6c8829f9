"""The bundle's files, and a copy of them that an unprivileged user can read."""

import contextlib
import os
import resource
import shutil
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
NOBODY = 65534


def line_of(source, marker):
    """The number of the one line of an example or subject that ends with the comment `marker`."""
    lines = (ROOT / "examples" / source).read_text().splitlines()
    endings = (f"// {marker}", f"# {marker}")
    (number,) = [number for number, text in enumerate(lines, 1) if text.endswith(endings)]
    return number


def find_tool(name):
    folders = [os.environ.get("PATH", ""), str(ROOT / "bin"), "/usr/local/cuda/bin"]
    return shutil.which(name, path=os.pathsep.join(folders))


def make_folder(path, mode=0o755):
    """Makes a folder that belongs to the user whom `confine` runs programs as."""
    path.mkdir(mode=mode, parents=True)
    if os.geteuid() == 0:
        os.chown(path, NOBODY, NOBODY)
    return path


@contextlib.contextmanager
def staged():
    """Yields a temporary folder with the bundle's programs, `home` and `results`."""
    # Subjects that abort would otherwise each leave gigabytes.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The driver leaks descriptors at each attach.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory(prefix="warpspy-", dir="/tmp") as name:
        stage = Path(name)
        for part in ("bin", "lib", "examples"):
            shutil.copytree(ROOT / part, stage / part)
        for path in [stage, *stage.rglob("*")]:
            path.chmod(0o755)
        make_folder(stage / "home")
        (stage / "results").mkdir()
        yield stage
