import os
import subprocess
import sys

import pytest


@pytest.fixture
def command(tmp_path, compiled_kernels):
    """A function that runs gridlift in a subprocess in `tmp_path`, under memory, CPU time and file size limits."""
    resource = pytest.importorskip("resource")
    if sys.platform != "linux":
        pytest.skip("needs Linux memory limits")

    def run_command(*arguments, megabytes=2048, seconds=60, file_bytes=None, before="", env=None, **streams):
        def set_resource_limits():
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (seconds,) * 2)
            if file_bytes is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes,) * 2)

        # Numeric libraries start one thread per core, and each thread reserves memory.
        thread_limits = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        # Under a file size limit, Python would cache truncated bytecode, which breaks later imports; -B prevents it.
        return subprocess.run(
            [sys.executable, "-Bc", f"{before}\nfrom gridlift.cli import main\nmain()", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | thread_limits | (env or {}),
            preexec_fn=set_resource_limits,
            encoding="utf-8",
            errors="replace",
            timeout=300,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        )

    return run_command
