import csv
from pathlib import Path

import numpy as np
import pytest

import modelgen as mg
from tests.handmade import assert_same_run, ball_run

SAMPLE = Path(__file__).parents[1] / "data" / "results" / "0.1" / "run_v1.npz"
AWKWARD = ["=1+1", 'a,"b"', "x;=2", "two\nlines", "φ", "ϕ", "*/ $"]


def edited(tmp_path, **changes):
    with np.load(SAMPLE) as archive:
        arrays = {key: value for key, value in {**archive, **changes}.items() if value is not None}
    np.savez(tmp_path / "edited.npz", **arrays)
    return tmp_path / "edited.npz"


@pytest.mark.parametrize(
    "run",
    [
        ball_run(),
        ball_run(0.5, 0, energy=None, sol=None, outputs={}, sensitivities={}, scene=[]),
        ball_run(success=False, message="θ", stopped_by="rest"),
        ball_run(outputs={name: np.full(41, np.nan) for name in AWKWARD}),
    ],
    ids=["full", "empty", "failed", "awkward names"],
)
def test_everything_comes_back_from_an_npz(tmp_path, run):
    run.save(tmp_path / "run.NPZ")
    loaded = mg.Result.load(str(tmp_path / "run.NPZ"))
    assert_same_run(loaded, run)
    assert list(loaded.outputs) == list(run.outputs)


def test_another_solvers_dense_output_is_left_out(tmp_path):
    ball_run(sol=lambda t: t).save(tmp_path / "run.npz")
    assert mg.Result.load(tmp_path / "run.npz").sol is None


def test_a_file_of_version_1_still_loads():
    assert_same_run(mg.Result.load(SAMPLE), ball_run(samples=9))


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"format_version": 3, "header": None}, "version 3, which is newer.*Upgrade"),
        ({"format_version": None}, "no format version"),
        ({"energy": None}, "damaged.*energy"),
        ({"y": np.zeros((3, 9))}, "damaged.*states and times"),
        ({"y": np.zeros(2)}, "damaged.*states and times"),
        ({"event_source": np.array([0, 1])}, "damaged.*unknown code"),
        ({"header": np.bytes_("[]")}, "damaged"),
        ({"t": np.array([{}] * 9)}, "damaged.*pickle"),
    ],
)
def test_a_newer_or_inconsistent_file_is_refused(tmp_path, changes, said):
    with pytest.raises(mg.ModelError, match=said):
        mg.Result.load(edited(tmp_path, **changes))


def test_a_cut_or_flipped_byte_never_gives_a_wrong_run(tmp_path):
    whole, path, refused = SAMPLE.read_bytes(), tmp_path / "run.npz", 0
    for at in [0, *np.random.default_rng(0).integers(len(whole), size=100)]:
        path.write_bytes(whole[:at])
        with pytest.raises(mg.ModelError, match="damaged"):
            mg.Result.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        try:  # some bytes of a zip file, such as its dates, mean nothing to a run
            assert_same_run(mg.Result.load(path), ball_run(samples=9))
        except mg.ModelError:
            refused += 1
    assert refused > 50


def test_the_wrong_kind_of_file_gets_the_remedy(tmp_path):
    ball_run().save(tmp_path / "run.csv")
    with pytest.raises(mg.ModelError, match="read_csv"):
        mg.Result.load(tmp_path / "run.csv")
    with pytest.raises(mg.ModelError, match="Cannot read .*absent.npz"):
        mg.Result.load(tmp_path / "absent.npz")
    with pytest.raises(mg.ModelError, match=r"\.npz .*\.csv"):
        ball_run().save(tmp_path / "run.xlsx")


def test_a_csv_keeps_every_bit(tmp_path):
    run = ball_run(np.pi, 5000)
    run.save(tmp_path / "run.csv")
    assert (tmp_path / "run.csv").read_text().splitlines()[0] == "t,y,y_dot,third"
    table = np.loadtxt(tmp_path / "run.csv", delimiter=",", skiprows=1)
    assert np.array_equal(table.T, [run.t, *run.y, run["third"]])


def test_names_in_a_csv_stay_whole_and_stay_text(tmp_path):
    ball_run(outputs={name: np.zeros(41) for name in AWKWARD}).save(tmp_path / "run.csv")
    with open(tmp_path / "run.csv", encoding="utf-8-sig", newline="") as file:
        assert next(csv.reader(file)) == ["t", "y", "y_dot", "'=1+1", *AWKWARD[1:]]
