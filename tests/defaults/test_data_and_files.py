"""Users' data, and the files that modelgen writes."""

import os
import pickle
import shutil
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from modelgen.programs import find_program
from modelgen.toolchain import portability

t = mg.t
x = mg.coordinates("x")
x_dot = x.diff(t)
k, c = sp.symbols("k c")
RAMP = "import modelgen as mg\nx = mg.coordinates('x')\n{}\nmodel = mg.ODE({{x: RATE}})\n"
MASS = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial>'


def command(*words, cwd, env=None):
    line = [sys.executable, "-m", "modelgen", *words]
    return subprocess.run(line, cwd=cwd, env=env, capture_output=True, text=True, timeout=28)


def script(text, cwd, env=None):
    line = [sys.executable, "-c", text]
    done = subprocess.run(line, cwd=cwd, env=env, capture_output=True, text=True, timeout=28)
    assert done.returncode == 0, done.stderr
    return done.stdout


def spring():
    L = x_dot**2 / 2 - k * x**2 / 2
    model = mg.Lagrangian(L, [x], forces={x: -c * x_dot}, params={k: 4, c: 0}, initial={x: 1})
    return mg.build(model)


def joint(name, kind, axis, rest):
    return (
        f'<link name="{name}_link">{MASS}</link><joint name="{name}" type="{kind}">'
        f'<parent link="base"/><child link="{name}_link"/><axis xyz="{axis}"/>{rest}</joint>'
    )


def robot(folder, *joints):
    path = folder / "robot.urdf"
    path.write_text(f'<robot name="r"><link name="base"/>{"".join(joints)}</robot>')
    return mg.build(path)


def test_a_labelled_row_of_parameters_is_read_by_its_labels():
    """A pandas row names its values, as a dict does."""
    pd = pytest.importorskip("pandas")
    run = spring().simulate(1, params=pd.Series({"c": 0.1, "k": 9.0}))
    assert run.params == {"k": 9, "c": 0.1}


def test_labels_hold_for_ensembles_states_and_models():
    pd = pytest.importorskip("pandas")
    system, start = spring(), pd.Series({"x_dot": 3.0, "x": 2.0})
    assert system.rhs(0, start) == approx([3, -8])
    assert system.rhs(0, start.to_frame())[:, 0] == approx([3, -8])
    assert system.simulate(0, initial=start).y[:, 0] == approx([2, 3])
    assert system.simulate(0, initial=pd.Series([2.0, 3.0])).y[:, 0] == approx([2, 3])
    runs = system.ensemble(1, params=pd.DataFrame({"c": [0, 0], "k": [1, 9]}))
    assert runs.y_final[:, 0] == approx(np.cos([1, 3]))
    assert mg.build(mg.Lagrangian(x_dot**2 / 2, [x], initial=start)).y0 == approx([2, 3])


def test_a_masked_measurement_is_missing():
    """NumPy's mask says that the value under it is no measurement."""
    times = np.linspace(0, 5, 50)
    values = np.cos(2 * times)
    values[10] = -999
    fit = spring().fit({"t": times, "x": np.ma.masked_equal(values, -999)}, [k], params={k: 3.9})
    assert fit.values["k"] == approx(4, rel=1e-6)


def test_a_table_over_time_spans_is_refused():
    """Their raw counts depend on NumPy's unit, and a fit refuses them already."""
    with pytest.raises(mg.ModelError):
        mg.Table(np.array([0, 1000, 2000], "timedelta64[ms]"), [0, 1, 2])


def test_a_mimic_joint_keeps_to_its_own_limits(tmp_path):
    """It moves twice as far as its leader and stops at -1, so the leader stops at -0.5."""
    limit = '<limit lower="-{0}" upper="{0}" effort="200" velocity="100"/>'
    follows = limit.format(1) + '<mimic joint="j" multiplier="2"/>'
    leader = joint("j", "prismatic", "0 0 1", limit.format(5))
    system = robot(tmp_path, leader, joint("f", "prismatic", "1 0 0", follows))
    assert system.simulate(3)["j"][-1] == approx(-0.5)


def test_a_planar_joint_has_its_damping(tmp_path):
    """A unit mass under unit damping slows as exp(-t)."""
    system = robot(tmp_path, joint("j", "planar", "0 0 1", '<dynamics damping="1"/>'))
    assert system.simulate(1, initial={"j_x_dot": 1})["j_x_dot"][-1] == approx(np.exp(-1))


def test_a_urdf_may_start_with_white_space_and_turn_by_a_quaternion(tmp_path):
    """A quarter turn about y lays the joint's x axis straight down."""
    turned = joint("j", "prismatic", "1 0 0", '<origin quat_xyzw="0 1 0 1"/>')
    path = tmp_path / "robot.urdf"
    path.write_text(f'\n <?xml version="1.0"?><robot name="r"><link name="base"/>{turned}</robot>')
    assert mg.build(path).simulate(1)["j"][-1] == approx(9.81 / 2)


def test_a_generated_module_whose_model_was_edited_is_refused(tmp_path):
    """It would answer for equations that the file no longer holds."""
    (tmp_path / "ramp.py").write_text(RAMP.format("RATE = 1"))
    assert command("build", "ramp.py", cwd=tmp_path).returncode == 0
    (tmp_path / "ramp.py").write_text(RAMP.format("RATE = 30"))
    with pytest.raises(mg.BuildError):
        mg.load_built(tmp_path / "generated" / "ramp")


def test_a_generated_module_whose_constants_were_edited_is_refused(tmp_path):
    """A module beside the model file is as much a part of the model."""
    (tmp_path / "rates.py").write_text("RATE = 1\n")
    (tmp_path / "ramp.py").write_text(RAMP.format("from rates import RATE"))
    assert command("build", "ramp.py", cwd=tmp_path).returncode == 0
    (tmp_path / "rates.py").write_text("RATE = 30\n")
    with pytest.raises(mg.BuildError):
        mg.load_built(tmp_path / "generated" / "ramp")


def test_a_model_file_imports_the_module_beside_it(tmp_path):
    """Its own folder's constants hold, whichever model was loaded before it."""
    for folder, rate in (("first", 1), ("second", 2)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "rates.py").write_text(f"RATE = {rate}\n")
        (tmp_path / folder / "ramp.py").write_text(RAMP.format("from rates import RATE"))
    text = (
        "import modelgen as mg; mg.load('ramp.py')\n"
        "print(mg.build('../second/ramp.py').simulate(1)['x'][-1])"
    )
    assert float(script(text, tmp_path / "first")) == approx(2)


def test_model_files_that_extend_the_path_get_their_own_modules(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for rate in 1, 2:
        helpers = tmp_path / str(rate) / "src"
        helpers.mkdir(parents=True)
        (helpers / "own_rates.py").write_text(f"RATE = {rate}\n")
        reads = f"import sys; sys.path.insert(0, {str(helpers)!r})\nfrom own_rates import RATE"
        (helpers.parent / "ramp.py").write_text(RAMP.format(reads))
        assert mg.build(helpers.parent / "ramp.py").rhs(0, [0]) == approx([rate])


def test_a_file_that_the_model_only_writes_is_no_source(tmp_path):
    (tmp_path / "ramp.py").write_text(RAMP.format("RATE = 1; open('log.txt', 'w+').close()"))
    assert command("build", "ramp.py", cwd=tmp_path).returncode == 0
    (tmp_path / "log.txt").write_text("later")
    assert mg.load_built(tmp_path / "generated" / "ramp").rhs(0, [0]) == approx([1])


def test_a_run_does_not_overwrite_the_data_that_its_model_reads(tmp_path):
    """Measurements are an input, as a sweep's table is, and cannot be made again."""
    reads = "import numpy as np\nRATE = mg.Table(*np.loadtxt('road.csv', delimiter=',').T)(mg.t)"
    (tmp_path / "road.py").write_text(RAMP.format(reads))
    (tmp_path / "road.csv").write_text("0,0\n1,2\n")
    command("run", "road.py", "--out", "road.csv", cwd=tmp_path)
    assert (tmp_path / "road.csv").read_text() == "0,0\n1,2\n"


def test_a_fitted_run_does_not_overwrite_the_measurements(tmp_path):
    x, rate, data = mg.coordinates("x"), sp.Symbol("rate"), tmp_path / "data.csv"
    data.write_text("t,x\n0,0\n1,2\n2,4.1\n")
    found = mg.build(mg.ODE({x: rate}, params={rate: 1})).fit(data, ["rate"])
    with pytest.raises(mg.ModelError, match="another name"):
        found.run.save(data)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_write_protected_file_is_not_replaced():
    """Its owner took the write permission away, and an ordinary write would fail."""
    text = (
        "import contextlib, os, modelgen as mg\n"
        "run = mg.build(mg.ODE({mg.coordinates('x'): 1})).simulate(1)\n"
        "run.save('first.csv')\n"
        "if os.getuid() == 0: os.setuid(65534)\n"
        "with open('kept.csv', 'w') as file: file.write('kept')\n"
        "os.chmod('kept.csv', 0o444)\n"
        "with contextlib.suppress(mg.ModelError): run.save('kept.csv')\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        script(text, folder)
        assert Path(folder, "kept.csv").read_text()[:10] == "kept"


def test_a_generated_module_holds_no_absolute_path(tmp_path):
    """The folder is passed on, and a home folder's path names its user."""
    home = tmp_path / "private_name" / "project"
    home.mkdir(parents=True)
    (home / "ramp.py").write_text(RAMP.format("RATE = 1"))
    assert command("build", "ramp.py", cwd=home).returncode == 0
    files = [path for path in (home / "generated").rglob("*") if path.is_file()]
    assert [path.name for path in files if b"private_name" in path.read_bytes()] == []


def test_a_generated_module_holds_no_host_name_where_the_cpu_is_not_listed(tmp_path):
    """Windows has no /proc/cpuinfo, and a computer's name is private and tells no CPU."""
    (tmp_path / "ramp.py").write_text(RAMP.format("RATE = 1"))
    text = (
        "import builtins, platform\n"
        "usual = builtins.open\n"
        "builtins.open = lambda p, *a, **k: usual('no' if p == '/proc/cpuinfo' else p, *a, **k)\n"
        "platform.node = lambda: 'private-laptop'\n"
        "from modelgen.api import generate\n"
        "generate('ramp.py')\n"
    )
    script(text, tmp_path, os.environ | {"MODELGEN_CACHE": str(tmp_path / "cache")})
    assert "private-laptop" not in (tmp_path / "generated/ramp/manifest.json").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="the XDG folders are Linux's")
def test_the_default_cache_is_private(tmp_path):
    """It keeps every model and its tables, and XDG asks for new folders of mode 0700."""
    (tmp_path / "ramp.py").write_text(RAMP.format("RATE = 1"))
    env = {n: v for n, v in os.environ.items() if n != "MODELGEN_CACHE"}
    env["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    script("import os, modelgen as mg; os.umask(0o022); mg.build('ramp.py')", tmp_path, env)
    assert stat.S_IMODE((tmp_path / "cache" / "modelgen").stat().st_mode) == 0o700


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg")
def test_a_film_says_how_its_colours_are_coded(tmp_path):
    """Without the tag each player guesses a matrix, and the colours shift if it is wrong."""
    model = mg.ODE({x: 1}, scene=[mg.Particle((x, 0), 1, color="crimson")])
    mg.build(model).simulate(0.3).animate(tmp_path / "film.mp4", size=128)
    query = ["ffprobe", "-v", "error", "-show_entries", "stream=color_space", "-of", "csv=p=0"]
    said = subprocess.run([*query, tmp_path / "film.mp4"], capture_output=True, text=True)
    assert said.stdout.strip() not in ("unknown", "")


@pytest.mark.parametrize("backend", ["c", "python"])
def test_a_system_pickled_by_another_version_is_refused(backend, monkeypatch):
    packed = pickle.dumps(mg.build(mg.ODE({x: 1}), backend=backend))
    assert pickle.loads(packed).simulate(1)["x"][-1] == approx(1)
    monkeypatch.setattr(mg, "__version__", "9.0.0")
    with pytest.raises(mg.BuildError, match="another version.*Build it again"):
        pickle.loads(packed)


def test_a_worker_with_another_version_refuses_its_runs(monkeypatch):
    class Upgraded(ThreadPoolExecutor):
        def submit(self, *task):
            monkeypatch.setattr(mg, "__version__", "9.0.0")
            return super().submit(*task)

    system = mg.build(mg.ODE({x: 7}))
    with Upgraded(1) as cluster, pytest.raises(mg.BuildError, match="every machine"):
        system.ensemble(1, initial={x: [1, 2]}, executor=cluster)


def test_on_windows_no_program_is_taken_from_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for path in "ffmpeg.exe", "gcc.bat", "bin/ffmpeg.exe":
        (tmp_path / path).touch(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", str(tmp_path / "bin")]))
    monkeypatch.setattr(sys, "platform", "win32")
    assert find_program("ffmpeg") == str(tmp_path / "bin" / "ffmpeg.exe")
    assert find_program("gcc") is None and find_program("./gcc") == "./gcc.bat"


def test_a_runtime_built_with_zig_is_for_any_cpu(tmp_path):
    zig = portability.zig_compiler()
    (tmp_path / "empty.c").touch()
    command = [*zig, *portability.any_cpu_flags(zig), "-dM", "-E", tmp_path / "empty.c"]
    macros = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "__clang__" in macros and "__SSE3__" not in macros
    assert portability.any_cpu_flags(["gcc", "-I/opt/zigzag"]) == []
