"""Worker processes give the results of threads, and leave nothing running."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile

from conftest import FAST_RECIPE
from forensic_core import concurrency
from forensic_core.case.case import Case
from forensic_core.case.recording import parse_role
from forensic_core.concurrency import parallel_map
from forensic_core.errors import Cancelled, EarmarkError
from forensic_core.processes import call_in_process, iter_in_process, use_worker_processes
from forensic_core.workflow.add import add
from forensic_core.workflow.identify import identify
from forensic_core.workflow.requests import ImportRequest, from_sheet
from forensic_core.workflow.train import train

GET_PID = "__import__('os').getpid()"


@pytest.fixture
def worker_pid(monkeypatch):
    """The id of a running worker process, which takes every picklable job."""
    monkeypatch.setattr(concurrency, "get_worker_count", lambda: 1)
    with use_worker_processes(1):
        pid = call_in_process(eval, GET_PID, may_start=True)
        assert pid != os.getpid()
        yield pid


def test_no_process_starts_unless_enabled_and_worthwhile():
    assert call_in_process(eval, GET_PID, may_start=True) == os.getpid()
    with use_worker_processes(1):
        assert call_in_process(eval, GET_PID, may_start=False) == os.getpid()
    assert call_in_process(eval, GET_PID, may_start=True) == os.getpid()


def test_long_map_starts_a_process(monkeypatch):
    monkeypatch.setattr(concurrency, "_MIN_SECONDS_TO_START_PROCESS", 0)
    with use_worker_processes(1):
        assert set(parallel_map(eval, [GET_PID] * 20, expected_seconds=0)) - {os.getpid()}


def test_findings_equal_those_of_threads(trained, sheet, tmp_path, monkeypatch):
    expected = identify(trained, "m")
    monkeypatch.setattr(concurrency, "get_worker_count", lambda: 1)
    with use_worker_processes(1), Case.create(tmp_path / "processes") as case:
        call_in_process(abs, 0, may_start=True)
        monkeypatch.setattr("forensic_core.audio.reader.AudioReader.iter_blocks", None)  # so this process cannot decode
        add(case, from_sheet(sheet))
        train(case, "device", FAST_RECIPE, "m")
        assert identify(case, "m") == expected


def test_error_keeps_its_type_and_message(worker_pid):
    with pytest.raises(EarmarkError, match="'witness' is not a role"):
        call_in_process(parse_role, "witness", may_start=False)
    assert call_in_process(eval, GET_PID, may_start=False) == worker_pid


def test_relative_paths_follow_the_working_directory(worker_pid, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert call_in_process(Path.resolve, Path("a.wav"), may_start=False) == tmp_path.resolve() / "a.wav"


def test_cancelling_stops_the_running_job(worker_pid, tmp_path):
    marker_path = tmp_path / "started"

    def cancel_once_started(*_):
        if marker_path.exists():
            raise Cancelled

    job = f"open({str(marker_path)!r}, 'w').close(), __import__('time').sleep(3600)"
    with pytest.raises(Cancelled):
        list(parallel_map(eval, [job], "", cancel_once_started, expected_seconds=0))
    assert call_in_process(eval, GET_PID, may_start=True) not in (worker_pid, os.getpid())


def test_job_of_a_crashed_process_runs_on_the_thread(worker_pid):
    job = f"{GET_PID} if {GET_PID} != {worker_pid} else __import__('os')._exit(1)"
    assert call_in_process(eval, job, may_start=True) == os.getpid()


def create_generator(expression, **variables):
    """Return a picklable function that creates the generator `expression`."""
    return partial(eval, expression, variables)


def test_generator_runs_in_the_process(worker_pid):
    generator = create_generator(f"((index, {GET_PID}) for index in range(3))")
    assert list(iter_in_process(generator, int, may_start=False)) == [(index, worker_pid) for index in range(3)]


def test_generator_starts_a_process_only_if_long_or_interactive():
    source = f"({GET_PID} for _ in range(1))"
    with use_worker_processes(1):
        assert list(iter_in_process(create_generator(source), int, may_start=False)) == [os.getpid()]
    with use_worker_processes(1, is_interactive=True):
        assert list(iter_in_process(create_generator(source), int, may_start=False)) != [os.getpid()]


@pytest.mark.parametrize("second_item", ["1", "1 / 0"])
def test_closing_a_generator_releases_its_files_and_keeps_the_process(worker_pid, tmp_path, second_item):
    path = tmp_path / "buffered"
    source = f"({second_item} if index else file.write('x') for file in [open(path, 'w')] for index in range(9))"
    items = iter_in_process(create_generator(source, path=path), int, may_start=False)
    assert next(items) == 1
    items.close()
    assert call_in_process(eval, GET_PID, may_start=False) == worker_pid
    assert path.read_text() == "x"


def test_closing_a_generator_whose_process_has_exited_raises_nothing(worker_pid, monkeypatch):
    items = iter_in_process(create_generator("(index for index in range(9))"), int, may_start=False)
    assert next(items) == 0
    monkeypatch.setattr("multiprocessing.connection.Connection.send", Mock(side_effect=BrokenPipeError))
    items.close()
    assert call_in_process(eval, GET_PID, may_start=True) == os.getpid()


def test_generator_of_a_crashed_process_resumes_on_the_thread(worker_pid):
    source = f"(__import__('os')._exit(1) if (index, {GET_PID}) == (2, pid) else index for index in range(4))"
    assert list(iter_in_process(create_generator(source, pid=worker_pid), int, may_start=False)) == [0, 1, 2, 3]


def test_cancelling_stops_a_busy_generator(worker_pid):
    def cancel():
        raise Cancelled

    with pytest.raises(Cancelled):
        next(iter_in_process(create_generator("(__import__('time').sleep(3600) for _ in 'a')"), cancel, may_start=True))
    assert call_in_process(eval, GET_PID, may_start=True) not in (worker_pid, os.getpid())


def test_long_compressed_recording_decodes_in_a_process_to_the_same_samples(tmp_path, monkeypatch):
    path = tmp_path / "long.flac"
    soundfile.write(path, np.random.default_rng(0).uniform(-0.5, 0.5, 40 * 8000), 8000)
    with Case.create(tmp_path / "case") as case:
        (recording,) = add(case, [ImportRequest(file=path, path=path.name)]).added
        expected = np.concatenate(list(case.iter_blocks(recording, 16000)))
        monkeypatch.setattr("forensic_core.audio.reader.AudioReader.iter_blocks", None)  # so this process cannot decode
        with use_worker_processes(1, is_interactive=True):
            np.testing.assert_array_equal(np.concatenate(list(case.iter_blocks(recording, 16000))), expected)


def test_process_imports_nothing_from_the_working_directory(tmp_path, monkeypatch):
    for name in ("multiprocessing", "pickle", "signal"):
        (tmp_path / f"{name}.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    with use_worker_processes(1):
        assert call_in_process(eval, GET_PID, may_start=True) != os.getpid()
    assert not (tmp_path / "imported").exists()


def test_process_exits_when_its_parent_is_killed():
    script = """
from forensic_core.processes import call_in_process, use_worker_processes
with use_worker_processes(1):
    call_in_process(eval, "print('started', flush=True), __import__('time').sleep(3600)", may_start=True)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "started\n"
        parent.kill()
        assert parent.communicate(timeout=60)[0] == ""  # the pipe closes only when the worker has exited too
