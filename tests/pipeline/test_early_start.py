import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the worker is started early only by a fork")

SCRIPT = """
import logging, os, sys
import gridlift
from gridlift.pipeline.early_start import start_early_worker

os.sched_getaffinity = lambda _: {0, 1}
logging.basicConfig(level=logging.DEBUG)
name, source, reader_module = sys.argv[1:]
start_early_worker(name, None)
print(len(gridlift.extract(source).tables), reader_module in sys.modules)
"""


@pytest.mark.usefixtures("compiled_kernels")
def test_early_worker_reads_the_source(tmp_path):
    (page := tmp_path / "page.html").write_text("<table><tr><th>Hole<th>Depth<tr><td>A1<td>120<tr><td>B2<td>95</table>")
    for arguments, table_count in (
        (["report.PDF", "examples/report.pdf", "pypdfium2"], "3"),
        (["page.html", page, "turbohtml"], "1"),
    ):
        result = subprocess.run([sys.executable, "-c", SCRIPT, *arguments], capture_output=True, text=True, check=True)
        assert result.stdout.split() == [table_count, "False"]
        assert result.stderr.count("started worker") == 1
