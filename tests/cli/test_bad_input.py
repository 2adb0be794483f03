import subprocess
import sys

import pytest

from tests.support.datasets import picture


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--strategy", "depth-bve"], "Did you mean 'depth-bev'"),
        (["--strategy", "cot+cogmap"], "two ways of reasoning"),
        (["--strategy", "wrong-scene"], "needs a view"),
        (["--data", "nowhere"], "no such file or folder"),
        (["--tasks", "s2g"], "Choose from"),
        (["--limit", "0"], "limit"),
        (["--set", "max_token=3"], "Did you mean 'max_tokens'"),
        (["--set", "marks"], "KEY=VALUE"),
        (["--coords", "metres"], "norm1000"),
        (["--base-url", "localhost:8000"], "http://"),
        (["--scoring", "likelihood"], "local model"),
        (["--model", "auto"], "--model NAME"),
        (["--strategy", "notes", "--depth", "true"], "needs the town"),
        (["--strategy", "notes", "--depth", "no/such/folder"], "neither a folder nor a hub id"),
        (["--set", "base_url=none", "--base-url", "", "--model", "missing"], "neither a folder nor a hub id"),
    ],
)
def test_one_message_status_2_and_nothing_asked_or_written(benchmark, run, server, flags, said):
    refused = run(benchmark, *flags)
    assert refused.status == 2 and said in refused.err and not server.asked and not refused.folder.exists()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "cannot be read"),
        (b"", "is empty"),
        (b"words", "not an image"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        ("cut", "cut short"),
    ],
)
def test_an_unreadable_image(cli, tmp_path, content, said):
    path = tmp_path / "photo.jpg"
    if content is not None:
        path.write_bytes(picture(path, (300, 300)).read_bytes()[:900] if content == "cut" else content)
    refused = cli("view", path, "--out", tmp_path / "out")
    assert refused.status == 2 and "photo.jpg" in refused.err and said in refused.err


def test_the_module_runs_beside_an_eval_py_and_help_loads_nothing_heavy(tmp_path):
    (tmp_path / "eval.py").write_text("raise SystemExit('shadowed')")
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "imagine.run", "--help"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert shown.returncode == 0 and "--strategy" in shown.stdout and "numpy" not in shown.stderr
