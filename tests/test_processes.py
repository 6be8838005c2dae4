"""Long batches move from threads to processes, which must change nothing but the time."""

import inspect
import itertools
import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest
from samples import ENSEMBLE, MODEL, MODELS, ROUND, TARGET

import foldgauge
from foldgauge.io.provenance import logged_warnings, recording
from foldgauge.parallel.processes import _wait_for_end
from foldgauge.parallel.workers import ordered_map, workers


@pytest.fixture
def processes(monkeypatch):
    monkeypatch.setattr("foldgauge.parallel.processes.MANY_CORES", 2)
    monkeypatch.setattr("foldgauge.parallel.workers.PATIENCE", 0)


def test_every_output_of_score_is_that_of_one_thread(processes, command, tmp_path):
    def outputs(threads):
        folder = tmp_path / str(threads)
        files = ["--per-residue", folder / "r.tsv", "--gdt-curve", folder / "c.tsv", "--superposed", folder]
        done = command("score", TARGET, MODELS, "absent.pdb", ENSEMBLE, MODEL, *files, "--threads", threads)
        return done.rows, {path.name: path.read_bytes() for path in folder.iterdir() if "foldgauge" not in path.name}

    expected = outputs(1)
    assert (len(expected[0]), len(expected[1])) == (19, 8)
    assert outputs(2) == expected


def test_the_library_gives_the_tables_of_one_thread(processes):
    models = [ROUND / "models/chemokine", ENSEMBLE, foldgauge.read_structure(ENSEMBLE), "absent.pdb"]
    for function, *inputs in [(foldgauge.uncertainty, ENSEMBLE), (foldgauge.align, TARGET), (foldgauge.validate,)]:
        assert function(*inputs, models, threads=2).equals(function(*inputs, models, threads=1))


def test_a_descriptor_is_read_here(processes):
    with MODEL.open("rb") as file:
        assert foldgauge.score(TARGET, f"/dev/fd/{file.fileno()}", threads=2)["status"][0] == "ok"


def test_a_users_measure_stays_in_this_process(processes):
    mine = foldgauge.Measure(name="pid", label="Process", compute=lambda _: foldgauge.Score(os.getpid()))
    assert set(foldgauge.score(TARGET, MODELS, measures=mine, threads=2)["pid"]) == {os.getpid()}


@pytest.mark.parametrize("portable", [True, False])
def test_a_workers_warnings_reach_the_caller_once(processes, portable, caplog):
    def warn(number):
        logging.getLogger("foldgauge").warning("%d%% is doubtful", number // 2)
        return os.getpid()

    with recording("score", inspect.signature(warn).bind(0)):
        assert (os.getpid() not in list(ordered_map(warn, range(6), 2, portable=portable))) == portable
        assert caplog.messages == logged_warnings() == ["0% is doubtful", "1% is doubtful", "2% is doubtful"]


def test_threads_work_until_processes_are_ready(processes, monkeypatch):
    monkeypatch.setattr("foldgauge.parallel.workers.PATIENCE", 1e-9)
    pids = ordered_map(lambda _: time.sleep(0.01) or os.getpid(), range(20_000), 2, portable=True)
    assert next(pids) == os.getpid()
    assert any(pid != os.getpid() for pid in pids)
    pids.close()


def test_threads_go_on_where_no_process_may_start(processes, monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert set(ordered_map(lambda _: os.getpid(), range(9), 2, portable=True)) == {os.getpid()}
    with workers(2, slow=True, thread_safe=False) as pool:
        assert dict(pool.run(lambda _: os.getpid(), range(3))) == dict.fromkeys(range(3), os.getpid())


def test_a_dead_worker_is_an_error(processes):
    with pytest.raises(foldgauge.InputError, match="worker process died"):
        list(ordered_map(os._exit, [1], 2, portable=True))


def test_work_that_is_not_thread_safe_has_one_thread_beside_the_processes():
    def place(_):
        time.sleep(0.01)
        return os.getpid(), threading.get_ident()

    with workers(2, slow=True, thread_safe=False) as pool:
        places = (outcome for _, outcome in pool.run(place, range(20_000)))
        before = set(itertools.takewhile(lambda found: found[0] == os.getpid(), places))
        after = set(itertools.islice(places, 10, 100))
    assert len(before) == 1 and before < after and len(after) == 2


def test_a_slow_item_holds_back_no_other_unless_the_order_is_kept():
    release = threading.Event()
    with workers(2, portable=False) as pool:
        finished = pool.run(lambda item: item or release.wait(60), range(9))
        assert {item for item, _ in itertools.islice(finished, 8)} == set(range(1, 9))
        release.set()
        assert list(finished) == [(0, True)]
        assert list(pool.map(lambda item: time.sleep(0.05 if item == 0 else 0) or item, range(99))) == list(range(99))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_workers_and_their_files_end_with_the_parent(tmp_path, ending):
    script = """
import time, foldgauge.parallel.processes as p, foldgauge.parallel.workers as t
p.MANY_CORES, t.PATIENCE = 2, 0
try:
    for _ in t.ordered_map(time.sleep, [0] + [600] * 3, 2, portable=True):
        print(flush=True)
except KeyboardInterrupt:
    pass
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, start_new_session=True, **pipes) as parent:
        parent.stdout.readline()
        (os.kill if ending == signal.SIGKILL else os.killpg)(parent.pid, ending)
        # The streams end only when every process that inherited them has.
        errors = parent.communicate(timeout=60)[1]
    assert not errors
    assert not list(tmp_path.iterdir())


def test_a_worker_on_windows_sees_its_parent_end(monkeypatch):
    with ThreadPoolExecutor(1) as pool, subprocess.Popen(["cat"], stdin=subprocess.PIPE) as parent:
        monkeypatch.setattr("foldgauge.parallel.processes.sys", SimpleNamespace(platform="win32"))
        watch = pool.submit(_wait_for_end, parent.pid)
        assert not wait([watch], 0.2).done
    watch.result()
    _wait_for_end(parent.pid)  # The parent may also end before the worker has started.


def test_workers_import_nothing_from_the_current_folder(tmp_path):
    for name in ("random", "select", "loky"):
        (tmp_path / f"{name}.py").write_text("print('imported')")
    script = """
import os, foldgauge.parallel.processes as p, foldgauge.parallel.workers as w
p.MANY_CORES, w.PATIENCE = 2, 0
print(os.getpid() in w.ordered_map(lambda _: os.getpid(), range(8), 2, portable=True))
"""
    done = subprocess.run([sys.executable, "-P", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False\n", "")


def test_dropped_targets_do_not_pile_up_in_a_command():
    script = """
import sys, weakref
import foldgauge
from foldgauge.parallel.garbage import defer_first_collection

defer_first_collection()
imports = [[] for _ in range(250_000)]
foldgauge.score(target := foldgauge.Target(sys.argv[1]), sys.argv[2], measures="rmsd_ca", threads=1)
dropped, target = weakref.ref(target), None
results = [[] for _ in range(150_000)]
assert dropped() is None
"""
    subprocess.run([sys.executable, "-c", script, TARGET, MODEL], check=True)
