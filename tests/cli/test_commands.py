"""`train` and `tag` as processes in a pipeline, and the accidents that befall them."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import click
import pytest

from crftag.base import files, limits
from crftag.base.errors import OutputError
from crftag.cli import main
from crftag.cli.main import COMMANDS
from tests.conftest import COMMAND, INPUTS, ROOT, linux_only, needs_fast_path, spawn

TRAIN, TEST = INPUTS / "clean.train", INPUTS / "clean.test"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.train"
    sample = (ROOT / "data" / "sample.train").read_text("utf-8")
    path.write_text("".join(sample.replace("=", f"{k}=") for k in range(100)), "utf-8")
    return path


def started(*arguments, **settings):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | settings)


def test_stdin_several_files_and_the_report(tmp_path, clean_labels):
    model, report = tmp_path / "m", tmp_path / "report"
    trained = spawn("train", "--model-file", model, "--report", report, TRAIN, "-", stdin=TRAIN.read_bytes())
    assert (trained.status, trained.out) == (0, "")
    assert (
        "66 sequences, 444 tokens, 7 labels" in trained.err and "converged" in trained.err and "\r" not in trained.err
    )
    figures = json.loads(report.read_text("utf-8"))
    assert figures["history"][-1]["objective"] == figures["objective"] < figures["history"][0]["objective"]
    assert {"iterations", "weights", "seconds", "stop"} < set(figures)
    assert spawn("tag", "-m", model, stdin=TEST.read_bytes()) == (0, clean_labels, "")


@pytest.mark.parametrize("options", [(), ("--orders", "0,1"), ("--l1", 1), ("--algorithm", "cg")])
def test_any_thread_count_gives_the_same_bytes(crftag, large, tmp_path, options):
    for threads in (1, 2, 5):
        crftag("train", "-m", tmp_path / str(threads), "--iterations", 8, "--threads", threads, *options, large).ok()
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
    assert len({crftag("tag", "-m", tmp_path / "1", "--threads", threads, large).ok() for threads in (1, 3)}) == 1


@pytest.mark.parametrize("threads", [1, 2])
def test_a_co_process_answers_each_sequence_though_its_model_is_replaced(crftag, clean_model, tmp_path, threads):
    model = shutil.copy(clean_model, tmp_path / "m")
    with started("tag", "-m", model, "--threads", threads) as process:
        for _ in range(2):
            process.stdin.write("Zürich CAP LONG prev=BOS\n\n".encode())
            process.stdin.flush()
            assert process.stdout.read(7) == b"B-LOC\n\n"
            crftag("train", "-m", model, INPUTS / "one-label.train").ok()
        process.stdin.close()
    assert process.returncode == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_loads_no_numpy(name):
    done = spawn(name, "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert f"crftag {name}" in (done.out + done.err).partition("Example")[2]
    assert "numpy" not in done.err and "numba" not in done.err


@needs_fast_path
def test_a_warm_run_loads_no_numba(clean_model):
    spawn("tag", "-m", clean_model, TEST).ok()
    imports = spawn("tag", "-m", clean_model, TEST, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).err.split()
    assert "numpy" in imports and "numba" not in imports


def test_bad_paths_fail_before_training(crftag, tmp_path):
    data = shutil.copy(TRAIN, tmp_path / "data")
    os.link(data, tmp_path / "link")
    assert crftag("train", "-m", tmp_path / "absent" / "m", tmp_path / "unread").refused("cannot write")
    assert crftag("train", "-m", tmp_path, data).refused("not a file name")
    assert crftag("train", "-m", tmp_path / "link", data).refused("also an input")
    assert crftag("train", "-m", tmp_path / "m", "--report", tmp_path / "m", data).refused("another output")
    assert crftag("train", "-m", tmp_path / "m", tmp_path / "absent").refused("absent", "cannot read")
    assert crftag("train", "-m", tmp_path / "m", "--encoding", "hex", data).refused("--encoding")
    assert data.read_bytes() == TRAIN.read_bytes() and len(list(tmp_path.iterdir())) == 2


def test_swapped_arguments_harm_neither_file(crftag, clean_model, tmp_path):
    data = shutil.copy(TRAIN, tmp_path / "data")
    assert crftag("tag", "-m", data, clean_model).refused("swapped")
    assert crftag("train", "-m", data, clean_model).refused("model")
    assert data.read_bytes() == TRAIN.read_bytes()


def test_a_forgotten_model_name_does_not_overwrite_data(crftag, tmp_path):
    data = shutil.copy(TRAIN, tmp_path / "a.train")
    assert crftag("train", "-m", data, TRAIN).refused("not a model")
    assert data.read_bytes() == TRAIN.read_bytes()


@linux_only
def test_a_full_disk_is_an_error(clean_model, tmp_path):
    import resource

    with open("/dev/full", "wb") as full, started("tag", "-m", clean_model, TEST, stdout=full) as process:
        assert b"No space left" in process.stderr.read()
    assert process.returncode == 1
    assert spawn("train", "-m", "/dev/full", TRAIN).refused("No space left")
    model = shutil.copy(clean_model, tmp_path / "m")
    small = spawn("train", "-m", model, TRAIN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))
    assert small.refused("cannot write")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [clean_model.read_bytes()]


def test_a_file_is_replaced_only_when_whole_and_keeps_its_mode(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    path.chmod(0o600)
    with pytest.raises(OutputError), files.replacing(path) as file:
        file.write(b"half")
        assert path.read_text("utf-8") == "old"
        raise OSError(28, "No space left on device")
    assert [item.read_text("utf-8") for item in tmp_path.iterdir()] == ["old"]
    with files.replacing(path) as file:
        file.write(b"new")
    assert path.read_text("utf-8") == "new" and (os.name == "nt" or path.stat().st_mode & 0o777 == 0o600)


@linux_only
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_an_interrupt_leaves_the_old_model(clean_model, large, tmp_path, number, status):
    model = shutil.copy(clean_model, tmp_path / "m")
    with started("train", "-q", "-m", model, "--algorithm", "sgd", "--iterations", 10**9) as process:
        process.stdin.write(large.read_bytes())
        process.stdin.close()
        time.sleep(0.5)
        process.send_signal(number)
        assert process.stderr.read() == b""
    assert process.returncode == status
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [clean_model.read_bytes()]


def test_a_closed_pipe_ends_quietly(clean_model, large):
    with started("tag", "-m", clean_model, "--include-input", TEST, large, TEST, large) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert b"error" not in process.stderr.read().lower()
    assert process.returncode == 141


def test_the_locale_changes_nothing(tmp_path):
    outputs = set()
    for locale in ("C", "C.UTF-8", "de_DE.ISO-8859-1"):
        env = os.environ | {"LC_ALL": locale, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        spawn("train", "-m", tmp_path / "m", INPUTS / "non-ascii-labels.train", env=env).ok()
        outputs.add(spawn("tag", "-m", tmp_path / "m", "--confidence", TEST, env=env).ok())
    assert len(outputs) == 1 and "地名 0." in outputs.pop()


def test_limits_are_refused_with_a_remedy(crftag, clean_model, tmp_path, monkeypatch):
    (tmp_path / "labels").write_text("".join(f"w{k} L{k}\n" for k in range(limits.LABELS + 1)) * 2, "utf-8")
    assert crftag("train", "-m", tmp_path / "m", tmp_path / "labels").refused("2,000", "label column")
    assert crftag("tag", "-m", clean_model, "--n-best", limits.N_BEST + 1, TEST).refused("10,000")
    (tmp_path / "wide").write_text("".join(f"w{k} L{k % 300}\n" for k in range(9000)), "utf-8")
    monkeypatch.setattr(limits, "available_memory", lambda: 1 << 27)
    assert crftag("train", "-m", tmp_path / "m", "--all-weights", tmp_path / "wide").refused("MiB", "--weights sparse")
    assert crftag("train", "-m", tmp_path / "m", "--orders", 1, tmp_path / "wide").refused("MiB", "blank lines")
    monkeypatch.setattr(limits, "LINE_BYTES", 20)
    assert crftag("tag", "-m", clean_model, TEST).refused("line", "longer than")


@pytest.mark.parametrize(("windows", "filename", "status"), [(True, None, 141), (True, "a?b", 1), (False, None, 1)])
def test_an_invalid_argument_is_a_closed_pipe_only_on_windows(crftag, monkeypatch, windows, filename, status):
    def write(*_, **__):
        raise OSError(errno.EINVAL, "Invalid argument", filename)

    monkeypatch.setattr(main, "_WINDOWS", windows)
    monkeypatch.setattr(click.Group, "invoke", write)
    result = crftag("tag")
    assert result.status == status
    assert (result.err == "") == (status == 141)


@pytest.mark.parametrize(
    ("line", "expected"), [("crftag t", ["train", "tag", "tune"]), ("crftag tag --thr", ["--threads"])]
)
def test_shell_completion(line, expected):
    words = {"_CRFTAG_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert spawn(env=os.environ | words).ok().split() == [f"plain,{word}" for word in expected]


@linux_only
def test_available_memory_is_within_the_machine_and_the_address_space():
    import resource

    assert 0 < limits.available_memory() <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cap = 256 * 2**20
    room = subprocess.check_output(
        [sys.executable, "-c", "from crftag.base.limits import available_memory; print(available_memory())"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )
    assert cap / 2 < int(room) < cap
