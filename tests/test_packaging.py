"""The package as users install it: built from the repository, and run from another folder."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from uv import find_uv_bin

from tests.support.server import Server, run_cli

ROOT = Path(__file__).parents[1]


def test_a_wheel_built_from_the_source_distribution_does_the_main_job(tmp_path):
    def uv(*arguments):
        subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True, cwd=tmp_path)

    uv("build", "--no-build-isolation", "--python", sys.executable, "--out-dir", "dist", ROOT)
    uv("venv", "--python", sys.executable, "env")
    uv("pip", "install", "--python", "env", "--no-deps", *tmp_path.glob("dist/*.whl"))
    # The libraries are borrowed by a plain path, which leaves out the editable install's source.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib") + os.linesep)
    command = [tmp_path / "env/bin/stepwatch"]

    assert "BROKEN" not in run_cli("plugins", command=command, cwd=tmp_path).stdout
    with Server("stepwatch.db", command=command, cwd=tmp_path) as server:
        pushed = server.cli("push", ROOT / "examples/all_reduce.log", command=command, cwd=tmp_path)
        page = server.http.get(pushed.stdout.split()[-1]).text
        assert "nccl-tests" in pushed.stdout and "peak_busbw" in page
        stylesheet = page.split('rel="stylesheet" href="')[1].split('"')[0]
        assert server.http.get(stylesheet).headers["content-type"].startswith("text/css")
