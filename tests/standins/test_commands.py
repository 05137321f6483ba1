"""The stand-ins for CRF++ and Wapiti, beyond the recorded runs."""

import shutil

import pytest

import crftag as api
from tests.conftest import FIXTURES, spawn


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    for name in ("crfpp-defaults", "wapiti-defaults"):
        shutil.copytree(FIXTURES / "peers" / name, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_the_stand_ins_are_listed_apart(crftag):
    own, _, stand_ins = crftag("--help").ok().partition("Stand-ins")
    assert "  network " in own and "crf_test" not in own
    assert all(f"  {name} " in stand_ins for name in ("simpletagger", "crf_learn", "crf_test", "wapiti"))


def test_wapiti_works_through_pipes(tmp_path):
    (tmp_path / "m").write_bytes(
        spawn("wapiti", "train", "-p", "template", stdin=(tmp_path / "train.txt").read_bytes()).ok().encode()
    )
    out = spawn("wapiti", "label", "-m", "m", stdin=(tmp_path / "test.txt").read_bytes()).ok()
    assert out == (tmp_path / "expected-plain.stdout").read_bytes().decode()


@pytest.mark.parametrize(
    ("train", "tag"),
    [
        (["crf_learn", "-t", "t", "data", "m"], ["crf_test", "-m", "m.txt", "data", "-o", "out"]),
        (["wapiti", "train", "-1", "0", "-p", "t", "data", "m"], ["wapiti", "label", "-m", "m", "data", "out"]),
    ],
)
def test_text_in_any_encoding_is_taken_as_it_is(crftag, tmp_path, train, tag):
    (tmp_path / "t").write_bytes("\ufeff".encode() + "U語:%x[0,0]\r\nB\r\n".encode("euc-jp"))
    (tmp_path / "data").write_bytes("猫\t名詞\n\n走る\t動詞\n\n".encode("euc-jp"))
    crftag(*train).ok()
    assert "warning" not in crftag(*tag).err
    assert (tmp_path / "out").read_bytes().decode("euc-jp") == "猫\t名詞\t名詞\n\n走る\t動詞\t動詞\n\n"


def test_windows_files_give_crf_test_the_clean_result(crftag, tmp_path):
    (tmp_path / "windows").write_bytes(b"\xef\xbb\xbf" + (tmp_path / "test.txt").read_bytes().replace(b"\n", b"\r\n"))
    clean, windows = (crftag("crf_test", "-m", "model.crfpp", name) for name in ("test.txt", "windows"))
    assert windows == clean


def test_no_line_is_dropped_in_silence(crftag, tmp_path):
    (tmp_path / "data").write_bytes(b"a P\n b P\nc P\n")
    result = crftag("crf_test", "-m", "model.crfpp", "data")
    assert result.ok().count("\n\n") == 2 and "line 2" in result.err
    (tmp_path / "data").write_bytes(b"a P\nb\n")
    crftag("crf_test", "-m", "model.crfpp", "data").refused("line 2", "column 1")
    (tmp_path / "data").write_bytes(b"a P X\nb P Q X\n")
    crftag("crf_learn", "template", "data", "m").refused("line 2", "4 columns")


def test_a_model_does_not_depend_on_where_blocks_end(crftag, tmp_path):
    data = (tmp_path / "train.txt").read_bytes().rstrip()
    for name, end in ("a", b""), ("b", b"\n\n"):
        (tmp_path / "data").write_bytes(data + end)
        crftag("wapiti", "train", "-p", "template", "data", name).ok()
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_first_token_has_no_feature_on_pairs(crftag, tmp_path):
    (tmp_path / "t").write_bytes(b"U:%x[0,0]\nB:%x[0,0]\n")
    (tmp_path / "data").write_bytes(b"a X\nb Y\n")
    crftag("crf_learn", "t", "data", "m").ok()
    assert crftag("features", "-m", "m", "data").ok() == "U:a X\nU:b B:b Y\n\n"


def test_a_text_model_with_no_weights_opens(crftag, tmp_path):
    (tmp_path / "t").write_bytes(b"U:%x[0,0]\n")
    crftag("crf_learn", "-t", "-a", "crf-l1", "-c", "1e-6", "t", "train.txt", "m").ok()
    assert api.load("m.txt").labels == api.load("m").labels


def test_only_paths_that_exist_are_printed(crftag, tmp_path):
    (tmp_path / "data").write_bytes(b"a P n0\n")
    labels = crftag("wapiti", "label", "-l", "-n", "50", "-m", "model.wapiti", "data").ok().split()
    assert sorted(labels) == sorted(api.load("model.wapiti").labels)


def test_forced_labels_are_kept(crftag, tmp_path):
    for label in api.load("model.wapiti").labels:
        (tmp_path / "data").write_bytes(f"a P n0 {label}\nb Q n1 _\n".encode())
        assert crftag("wapiti", "label", "-l", "--force", "-m", "model.wapiti", "data").ok().split()[0] == label


def test_wapiti_continues_a_model_and_takes_held_out_data(crftag):
    assert "objective 127.98" in crftag("wapiti", "train", "-m", "model.wapiti", "train.txt", "m").err
    assert "held-out" in crftag("wapiti", "train", "-p", "template", "-d", "gold.txt", "train.txt", "m").err


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("crf_learn -a MIRA template train.txt m", "MIRA"),
        ("crf_learn -c nan template train.txt m", "--cost"),
        ("crf_learn template train.txt", "TEMPLATE TRAIN MODEL"),
        ("crf_learn template train.txt test.txt", "is not a model"),
        ("crf_test -m model.crfpp -o test.txt test.txt", "also an input"),
        ("crf_test -m model.crfpp -o model.wapiti test.txt", "overwritten"),
        ("crf_test -m test.txt model.crfpp", "is a model"),
        ("wapiti train -a rprop -p template train.txt m", "rprop"),
        ("wapiti train -T memm -p template train.txt m", "memm"),
        ("wapiti train -T maxent -p template train.txt m", "maxent"),
        ("wapiti train train.txt m", "--pattern"),
        ("wapiti train -m model.crfpp train.txt m", "--init"),
    ],
)
def test_refusals(crftag, tmp_path, arguments, phrase):
    crftag(*arguments.split()).refused(phrase)
    assert not (tmp_path / "m").exists()


def test_a_token_in_another_column_is_not_misread(crftag, tmp_path):
    (tmp_path / "numbered").write_bytes(b"1 Anna B-PER\n2 left O\n")
    (tmp_path / "words").write_bytes(b"U:%x[0,1]\n")
    crftag("train", "-m", "m", "--token-column", "1", "--template", "words", "numbered").ok()
    assert crftag("crf_test", "-m", "m", "numbered").refused("crftag tag")


def test_simpletagger_does_not_train_a_model_that_it_could_not_save(crftag, tmp_path):
    (tmp_path / "words").write_bytes(b"U:%x[0,0]\n")
    (tmp_path / "data").write_bytes(b"Anna B-PER\nleft O\n")
    crftag("crf_learn", "-t", "words", "data", "m").ok()
    options = ["--train", "true", "--continue-training", "true", "--model-file", "m.txt"]
    assert crftag("simpletagger", *options, "data").refused("--init")
