"""Tagging and training on a real two-worker Dask cluster, on the loopback address."""

import os
import signal
import socket
import subprocess

import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import crftag as api
from crftag.formats import blocks
from tests.conftest import COMMAND, ROOT, needs_cluster, spawn
from tests.sample import SAMPLE, read
from tests.stories import as_conll, stories

pytestmark = needs_cluster


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    # Even with no dashboard the scheduler opens a port for its health page, so that is kept to the loopback too.
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    with LocalCluster(**settings, **quiet) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    """A labelled file of several blocks, and a model of it."""
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "data").write_bytes(SAMPLE.read_bytes() * (3 * blocks.BLOCK // SAMPLE.stat().st_size))
    api.train(folder / "data").save(folder / "model")
    return folder / "data", folder / "model"


def kill_a_worker(client):
    client.wait_for_workers(2)
    os.kill(next(iter(client.run(os.getpid).values())), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)


def test_tagging_is_byte_identical_from_files_and_stdin(client, big, crftag):
    data, model = big
    arguments, remote = ("tag", "-m", model, "--output", "jsonl"), ("--scheduler", client.scheduler.address)
    expected = crftag(*arguments, data, SAMPLE).ok()
    assert crftag(*arguments, *remote, data, SAMPLE).ok() == expected
    assert spawn(*arguments, *remote, "-", SAMPLE, stdin=data.read_bytes()).ok() == expected
    assert api.load(model).tag_batch(read(SAMPLE)[0] * 9, client=client) == api.load(model).tag_batch(
        read(SAMPLE)[0] * 9
    )
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not [name for names in plugins.values() for name in names if name.startswith("crftag")]


def test_a_workers_error_keeps_its_line(client, big, crftag, tmp_path):
    (tmp_path / "bad").write_bytes(big[0].read_bytes() + b"\xff\n")
    line = f"line {len(big[0].read_bytes().splitlines()) + 1}:"
    assert crftag("tag", "-m", big[1], "--scheduler", client.scheduler.address, tmp_path / "bad").refused(line)


@pytest.mark.parametrize("output", ["csv", "index", "label-studio"])
def test_records_and_rules_are_byte_identical(client, crftag, output):
    ner = ("ner", "--rules", ROOT / "data" / "rules.tsv", "--output", output)
    for source in ([ROOT / "data" / "article.txt"], ["--text-field", "note", ROOT / "data" / "notes.csv"]):
        assert crftag(*ner, *source, "--scheduler", client.scheduler.address).ok() == crftag(*ner, *source).ok()


def test_entities_are_byte_identical(client, crftag, tmp_path):
    text = (ROOT / "data" / "article.txt").read_text(encoding="utf-8")
    for number, copies in enumerate([1, 0, 3, 4_300_000 // len(text), 2]):
        (tmp_path / f"{number}.txt").write_text(text * copies, encoding="utf-8")
    (tmp_path / "2b.txt").write_bytes(b"Paris \xff")
    sequences, labels = read(SAMPLE)
    api.train([[token[0] for token in s] for s in sequences], labels, features="ner").save(tmp_path / "m")
    for output in ("jsonl", "text"):
        arguments = ("ner", "-m", tmp_path / "m", "--output", output, tmp_path)
        expected = crftag(*arguments)
        assert expected.status == 1 and expected.out
        same = crftag(*arguments, "--scheduler", client.scheduler.address) == expected
        assert same


def test_killing_a_worker_loses_and_repeats_no_output(client, big, crftag):
    data, model = big
    command = [*COMMAND, "tag", "-m", model, "--scheduler", client.scheduler.address, *[data] * 10]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        start = process.stdout.read(1000)
        kill_a_worker(client)
        assert (start + process.stdout.read()).decode() == crftag("tag", "-m", model, data).ok() * 10
    assert process.returncode == 0


def test_training_reaches_the_same_objective_though_a_worker_dies(client, big):
    data, model = big
    tagger = api.train(data, client=client, progress=lambda step: step.iteration == 5 and kill_a_worker(client))
    assert_allclose(tagger.report["objective"], api.load(model).report["objective"], rtol=1e-9)


def test_an_unreachable_scheduler_is_named(crftag, big):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert spawn("tag", "-m", big[1], "--scheduler", address, big[0]).refused(address, "dask scheduler")


def test_context_reaches_across_a_clusters_jobs(client, crftag, tmp_path):
    (tmp_path / "train").write_bytes(as_conll(stories(0, 20)))
    (tmp_path / "data").write_bytes(as_conll(stories(1, 30), "") * 20)
    api.train(tmp_path / "train", format="conll", features="ner").save(tmp_path / "m")
    arguments = ("tag", "-m", tmp_path / "m", "--confidence", tmp_path / "data")
    assert crftag(*arguments, "--scheduler", client.scheduler.address).ok() == crftag(*arguments).ok()
