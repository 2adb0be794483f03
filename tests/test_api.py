import os
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import imagine
from imagine.views.registry import VIEWS
from tests.support.datasets import right_answer, wrong_answer

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def test_a_view_of_ones_own_is_evaluated_displayed_and_compared(benchmark, server, tmp_path, request):
    request.addfinalizer(lambda: VIEWS.pop("mirror"))
    imagine.register_view("mirror", lambda images: images[0].resize((9, 9)), caption="a <mirror>")
    server.script = lambda asked: right_answer(asked) if "a <mirror>" in asked.text else wrong_answer(asked)
    settings = {"data": benchmark, "tasks": ["g2s"], "base_url": server.url, "model": "m", "out": tmp_path / "run"}
    run = imagine.evaluate("mirror", **settings)
    assert run.to_dataframe().groupby("strategy").score.mean().to_dict() == {"mirror": 1, "plain": 0}
    assert "better than plain" in run._repr_html_() and imagine.open_run(run.folder).metrics == run.metrics
    assert len(imagine.compare(run).disagreements) == 24
    imagine.register_view("mirror", lambda images: "other", caption="a <mirror>", version="2")
    with pytest.raises(imagine.ImagineError, match="mirror version"):
        imagine.evaluate("mirror", **settings)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks(path, town, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = NotebookClient(nbformat.read(path, 4), timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = {kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", {})}
    assert "text/html" in shown
