"""No writer replaces a file that the model read, which may be a measurement's only copy."""

import pytest

import modelgen as mg
from modelgen import sources
from modelgen.api import generate

MODEL = """\
from pathlib import Path
import modelgen as mg

x = mg.coordinates("x")
rates = [float(file.read_text()) for file in sorted(Path(__file__).parent.glob("rate.*"))]
half = mg.Event(x - 0.5, name="half")
model = mg.ODE({x: rates[0]}, events=[half], scene=[mg.Particle((x, 0), 1)])
"""
WRITERS = {
    "samples": (".csv", lambda system, path: system.simulate(1).save(path)),
    "archive": (".npz", lambda system, path: system.simulate(1).save(path)),
    "member": (".csv", lambda system, path: system.ensemble(1).run(0).save(path)),
    "plot": (".png", lambda system, path: system.simulate(1).plot(path=path)),
    "still": (".png", lambda system, path: system.simulate(1).draw(path=path)),
    "section": (
        ".png",
        lambda system, path: system.simulate(1).section("half").plot("x", path=path),
    ),
    "animate": (".html", lambda system, path: system.simulate(1).animate(path)),
    "animation": (".html", lambda system, path: system.simulate(1).animate().save(path)),
    "live page": (".html", lambda system, path: system.explore(path)),
}


def model_that_reads(data):
    data.write_text("2")
    data.with_name("conveyor.py").write_text(MODEL)
    return data.with_name("conveyor.py")


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_that_the_model_read_is_not_replaced(tmp_path, writer):
    suffix, write = WRITERS[writer]
    data = tmp_path / f"rate{suffix}"
    with pytest.raises(mg.ModelError, match="a file that the model reads"):
        write(mg.build(model_that_reads(data)), data)
    assert data.read_text() == "2"


def test_nor_is_it_through_a_link_or_by_a_generated_module(tmp_path):
    data, link = tmp_path / "rate.csv", tmp_path / "link.csv"
    folder = generate(model_that_reads(data), tmp_path / "generated")
    link.symlink_to(data)
    sources.read_by.clear()  # as in a new process
    with pytest.raises(mg.ModelError, match="a file that the model reads"):
        mg.load_built(folder).simulate(1).save(link)
    assert data.read_text() == "2"


def test_another_models_run_may_write_it(tmp_path):
    """As when one model's motion drives the next."""
    data = tmp_path / "rate.csv"
    mg.load(model_that_reads(data))
    mg.build(mg.ODE({mg.coordinates("u"): 1}, name="driver")).simulate(1).save(data)
    assert data.read_text().startswith("t,u")
