"""`crftag network` on good and bad files."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crftag.base import limits
from crftag.markov import uai
from crftag.markov.samples import read_samples
from tests.conftest import ROOT
from tests.markov import networks

SPRINKLER, SAMPLES = ROOT / "data" / "sprinkler.uai", ROOT / "data" / "sprinkler.csv"
PAIR = "MARKOV\n2\n2 3\n1\n2 0 1\n6\n1 2 3\n4 5 0\n"
NAMED = "# 0 rain {no, yes}\n# 1 wind {calm, breeze, gale}\n" + PAIR


@pytest.fixture
def saved(tmp_path):
    def save(text, name="a.uai"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("evidence", ["1 3 1", "1\n1 3 1\n", "\ufeff1\r\n3 1 # wet\r\n"])
def test_the_sprinkler_given_wet_grass(crftag, saved, evidence):
    def ask(query):
        return crftag("network", query, SPRINKLER, "--evidence", saved(evidence)).ok()

    assert ask("marginals").startswith("MAR\n4 2 ")
    assert_allclose(np.array(ask("marginals").split()[7::3], float), [0.4298, 0.7079, 1], atol=1e-4)
    assert ask("map") == "MPE\n4 1 0 1 1\n"
    assert_allclose(10 ** float(ask("partition").removeprefix("PR\n")), 0.6471)


@pytest.mark.parametrize("evidence", ["0", "1\n0\n"])
def test_no_evidence(crftag, saved, evidence):
    assert crftag("network", "partition", SPRINKLER, "--evidence", saved(evidence)).ok() == "PR\n0\n"


def test_belief_propagation_says_whether_it_converged(crftag, saved):
    arguments = "network", "marginals", SPRINKLER, "--method", "bp", "--evidence", saved("1 3 1")
    assert "converged in" in crftag(*arguments).err
    assert "did not converge in 2 iterations" in crftag(*arguments, "--iterations", 2, "-q").err


def test_questions_about_the_graph(crftag):
    assert crftag("network", "independent", SPRINKLER, "sprinkler", "rain", "--given", "cloudy").ok() == "independent\n"
    assert crftag("network", "independent", SPRINKLER, 1, 2, "--given", "0,3").ok() == "dependent\n"
    assert crftag("network", "blanket", SPRINKLER, "rain").ok() == "cloudy sprinkler grass\n"
    assert crftag("network", "blanket", SPRINKLER, 0).ok() == "1 2\n"
    assert crftag("network", "blanket", SPRINKLER, "snow").refused("no variable 'snow'")
    assert crftag("network", "independent", SPRINKLER, 1, 2, "--given", 1).refused("both asked about and given")


def test_networks_survive_writing_and_reading(saved):
    rng = np.random.default_rng(0)
    for _ in range(20):
        for network in networks.random_network(rng, zeros=0.1, scale=50), networks.random_bayesian(rng):
            again = uai.read_network(saved(gzip.compress(uai.format_network(network).encode()), "a.uai.gz"))
            assert (again.scopes, again.bayesian) == (network.scopes, network.bayesian)
            assert_allclose(again.weights, network.weights, atol=1e-12)


def test_a_child_may_come_first_in_its_scope(saved):
    network = uai.read_network(saved("BAYES 2 2 3 2 1 0 2 1 0 2 .5 .5 6 .1 .3 .2 .3 .7 .4"))
    assert network.scopes == [(0,), (0, 1)]
    assert_allclose(network.table(1), [[0.1, 0.2, 0.7], [0.3, 0.3, 0.4]])


def test_potentials_beyond_the_range_of_floats(crftag, saved):
    assert crftag("network", "marginals", saved("MARKOV 1 2 1 1 0 2 1e-400 3E-400")).ok() == "MAR\n1 2 0.25 0.75\n"


def test_a_conditional_table_that_does_not_sum_to_one_gets_a_warning(crftag, saved):
    assert "factor 0 does not sum to 1" in crftag("network", "map", saved("BAYES 1 2 1 1 0 2 1 3")).err


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("", ["ends before the word MARKOV"]),
        ("1 3 1", ["line 1", "starts with MARKOV or BAYES"]),
        (PAIR.replace("2 3\n1", "2 0\n1"), ["line 3", "size of variable 1"]),
        (PAIR.replace("2 0 1", "2 0 2"), ["line 5", "a variable of factor 0", "'2'"]),
        (PAIR.replace("2 0 1", "2 1 1"), ["line 5", "twice"]),
        (PAIR.replace("6", "5"), ["line 6", "must be 6"]),
        *[
            (PAIR.replace("4", bad), ["line 8", repr(bad)])
            for bad in ["-4", "nan", "inf", "0,4", "x", "1e", "1e999999"]
        ],
        (PAIR[:-3], ["line 8", "ends before the end of factor 0"]),
        (PAIR + "7", ["line 9", "follows the last table"]),
        ("MARKOV\n2000000000\n2 2", ["ends before the size of variable 2"]),
        ("MARKOV\n1\n99999999999", ["line 3", "size of variable 0"]),
        ("MARKOV 1 2 2000000000", ["ends before"]),
        ("MARKOV 2 1000000 1000000 1 2 0 1 1000000000000 1", ["a.uai", "ends before"]),
        ("MARKOV 3 1000000 1000000 1000000 1 3 0 1 2", ["over 2^40 entries"]),
        ("MARKOV 9" + " 16000000" * 9 + " 0", ["MiB of memory"]),
        ("BAYES 2 1 1 2\n2 0 1\n2 1 0\n1 1 1 1", ["line 2", "cycle"]),
        ("BAYES 2 1 1 1 1 0 1 1", ["variable 1 has no table"]),
        ("MARKOV 1 2 1 1 0 2 0 0", ["a.uai", "every assignment is impossible"]),
    ],
)
def test_malformed_networks(crftag, saved, monkeypatch, text, phrases):
    monkeypatch.setattr(limits, "available_memory", lambda: 1 << 30)
    assert crftag("network", "marginals", saved(text)).refused(*phrases)


@pytest.mark.parametrize("method", ["exact", "bp"])
@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("", "empty"),
        ("1 2 0", "an observed variable"),
        ("1\n1 3", "line 2: the state of variable 1"),
        ("2 0 1", "count is 2 but 2 numbers follow"),
        ("2\n1 0 1\n1 0 0", "give one sample"),
        ("2\n1 0 1\n0", "holds 2 samples"),
        ("2 0 1 0 0", "two states"),
        ("2 0 1 1 2", "evidence is impossible"),
    ],
)
def test_bad_evidence(crftag, saved, text, phrase, method):
    result = crftag("network", "marginals", saved(PAIR), "--evidence", saved(text, "a.evid"), "--method", method)
    assert result.refused("a.evid", phrase)


@pytest.mark.parametrize(
    ("structure", "text"),
    [
        (PAIR, "0,2\n1,\n0,2\n"),
        (PAIR, "\ufeffA,B\r\n0,2\r\n1,NA\r\n,\r\n\r\n0,2"),
        (PAIR, "x1,x0\n2,0\n?,1\n2,0\n"),
        (PAIR, "V1\tV2\n0\t2\n1\t\n0\t2\n"),
        (PAIR, ",0,1\n0,0,2.0\n1,1,\n2,0,2.0\n"),
        (PAIR, ";\na;b;\nFALSE;2;\nTRUE;;\n0; 2;\n"),
        (PAIR, "X2,X1\n2,0\n?,1\n2,0\n"),
        (PAIR, "0.000e+00 2.000e+00\n1.000e+00 nan\nnan nan\n0.000e+00 2.000e+00\n"),
        (PAIR, "0 2\r1 ?\r0  2\r"),
        (NAMED, '"Wind","rain"\n"gale","no"\n"","YES"\n2,0\n'),
        (NAMED, "no,gale\nyes,\nno,gale\n"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*names no variables")
def test_samples_as_they_are_saved(saved, structure, text):
    samples = read_samples(saved(text, "a.csv"), uai.read_network(saved(structure)))
    assert sorted(np.repeat(samples.rows, samples.counts.astype(int), axis=0).tolist()) == [[0, 2], [0, 2], [1, -1]]


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("rain,wind\n", ["no samples"]),
        ("0,0\n\n1,3\n", ["line 3", "'3' in column 2", "calm, breeze, gale"]),
        ("no,storm\nno,calm\n", ["line 1", "'storm'"]),
        ("0,0\n1\n0,0", ["line 2", "expected 2 cells, not 1"]),
        ("0,0\n1,1,1\n", ["line 2", "expected 2 cells, not 3"]),
        ("rain,snow\n0,0\n", ["line 1", "'snow' is no variable"]),
        ("rain,Rain\n0,0\n", ["line 1", "same variable"]),
        ("Weather in May\nrain,wind\n0,0\n", ["line 1", "no title"]),
        ("# Weather\n0,0\n", ["line 1", "no title or comment"]),
        ("sep=;\nrain;wind\n0;0\n", ["line 1", "no title"]),
        ("rain,\nno,calm\n", ["line 1", "column 2 has no heading"]),
        ("rain,wind\n0,0\nrain,wind\n", ["line 3", "no state"]),
        ("0,0\n1,2\n", ["line 2", "rules out this sample"]),
        ("0,0\n".encode("utf-16"), ["--encoding"]),
    ],
)
def test_bad_samples(crftag, saved, text, phrases):
    assert crftag("network", "learn", saved(NAMED), saved(text, "a.csv")).refused("a.csv", *phrases)


def test_a_first_row_that_is_both_header_and_sample_is_refused(crftag, saved):
    structure = saved("# 0 rain {dry, rain}\n# 1 wind {calm, wind}\nMARKOV 2 2 2 0")
    assert crftag("network", "learn", structure, saved("rain,wind\ndry,calm\n", "a.csv")).refused("line 1", "x0")
    samples = read_samples(saved("x0,x1\nrain,wind\ndry,calm\n", "a.csv"), uai.read_network(structure))
    assert samples.rows.tolist() == [[1, 1], [0, 0]]


@pytest.mark.parametrize("comment", ["# 1 rain {a, b, c}", "# 1 wind {a, b}", "# 1 wind {a, a, b}", "# 2 sun {a}"])
def test_names_that_do_not_fit_are_not_used_and_are_reported(crftag, saved, comment):
    result = crftag("network", "blanket", saved(f"# 0 rain {{no, yes}}\n{comment}\n{PAIR}"), "rain")
    assert result.ok() == "1\n"
    assert comment in result.err


def test_learning_writes_a_network_that_can_be_queried(crftag, saved, tmp_path):
    structure, data = saved("MARKOV 2 2 2 1 2 0 1"), saved("a,b\n0,0\n0,1\n0,1\n0,1\n1,0\n1,1\n", "a.csv")
    crftag("network", "learn", structure, data, "--given", "a", "-o", tmp_path / "fit.uai").ok()
    printed = crftag("network", "marginals", tmp_path / "fit.uai", "--evidence", saved("1 0 0", "a.evid")).ok()
    assert_allclose(float(printed.split()[-1]), 0.75, atol=1e-4)
    assert "# 2 rain {no, yes}\n# 3 grass {dry, wet}\nBAYES\n" in crftag("network", "learn", SPRINKLER, SAMPLES).ok()
    assert "\nMARKOV\n" in crftag("network", "learn", SPRINKLER, SAMPLES, "--given", "cloudy").ok()
    assert crftag("network", "learn", structure, data, "-o", structure).refused("also an input")
    assert crftag("network", "learn", SPRINKLER, SAMPLES, "--given", "0,1,2,3").refused("every variable is given")


def test_options_that_have_no_effect_are_named(crftag):
    assert "--iterations has no effect" in crftag("network", "map", SPRINKLER, "--iterations", "5").err
    assert "--algorithm has no effect" in crftag("network", "learn", SPRINKLER, SAMPLES, "--algorithm", "cg").err
