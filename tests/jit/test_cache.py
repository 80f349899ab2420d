"""The kernel cache where the package and the home directory are read-only."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="relies on the cache directories of Linux")

# Root ignores file modes, so the probe for a writable directory is made to fail as on a read-only mount.
SCRIPT = """
import os, sys, tempfile
create_file = tempfile.TemporaryFile
def create_unless_read_only(dir):
    if not str(dir).startswith(tuple(sys.argv[1:])):
        raise OSError(30, "Read-only file system")
    return create_file(dir=dir)
tempfile.TemporaryFile = create_unless_read_only

from pathlib import Path
import numpy as np
from gridlift import jit
from gridlift.datamodel.array_types import Ints
from gridlift.jit import cache
from gridlift.pipeline import warmup
cache.PACKAGE_DIRECTORY = Path(__file__).parent
warmup.import_module = str  # Only the kernel below is loaded.

@jit.jit_kernel
def double(numbers: Ints) -> int:
    return 2 * numbers[0]

warmup.warm_up_kernels()
try:
    double(np.array([21.0]))
except TypeError:  # Also without numba, which defines some symbols that the machine code needs.
    print(double(np.array([21])), "compiled" if "numba" in sys.modules else "cached")
"""


@pytest.fixture
def run_kernel(tmp_path):
    for name in ("package", "home", "tmp"):
        (tmp_path / name).mkdir()
    (script := tmp_path / "package/script.py").write_text(SCRIPT)
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}

    def run_script(*writable_names):
        command = [sys.executable, script, *(tmp_path / name for name in writable_names)]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        value, origin = result.stdout.split()
        assert (value, "compiling kernels" in result.stderr) == ("42", origin == "compiled")
        return origin

    return run_script


def test_private_temporary_cache_is_used(run_kernel, tmp_path):
    assert [run_kernel("tmp"), run_kernel("tmp")] == ["compiled", "cached"]
    (root,) = (tmp_path / "tmp").iterdir()
    assert root.stat().st_mode & 0o777 == 0o700
    root.chmod(0o777)
    assert run_kernel("tmp") == "compiled", "a cache that others can write to must not be loaded"


def test_cache_is_read_after_it_becomes_read_only(run_kernel):
    assert [run_kernel("package"), run_kernel("tmp"), run_kernel()] == ["compiled", "cached", "cached"]


def test_damaged_cache_file_is_replaced(run_kernel, tmp_path):
    assert run_kernel("home") == "compiled"
    (path,) = (tmp_path / "home/gridlift").iterdir()
    path.write_bytes(path.read_bytes()[:-20])
    assert [run_kernel("home"), run_kernel("home")] == ["compiled", "cached"]


@pytest.mark.usefixtures("compiled_kernels")
def test_compile_command_fills_pattern_cache(tmp_path):
    script = (
        "import pathlib, sys; from gridlift.datamodel import pattern_cache; "
        "pattern_cache.CACHE_DIRECTORY = pathlib.Path(sys.argv.pop()); from gridlift.cli import main; main()"
    )
    subprocess.run([sys.executable, "-c", script, "compile", tmp_path], check=True, capture_output=True)
    assert any(b"vertical-align" in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.usefixtures("compiled_kernels")
def test_compile_command_reports_cache_directory(run):
    result = run("compile")
    assert result.status == 0 and os.listdir(result.err.split()[-1])  # noqa: PTH208
