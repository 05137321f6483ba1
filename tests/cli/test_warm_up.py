"""The warm-up reaches every kernel, with every set of types, that real work does."""

import json
import shutil
import subprocess
import sys

from tests.conftest import ROOT, needs_fast_path

pytestmark = needs_fast_path

# Runs each argument as Python, and writes the cache entries that have been used so far.
RECORDER = """
import json, pathlib, sys
import crftag
from crftag.cli import warm_up
from crftag.cli.main import run
from crftag.kernels.jit import cache, decorators
def commands(text):
    for line in text.strip().splitlines():
        assert run(line.split()) == 0, line
used = []
for code in sys.argv[1:]:
    exec(code)
    used.append([cache.entry_name(kernel, signature) for kernel in decorators._defined for signature in kernel._calls])
pathlib.Path("used.json").write_text(json.dumps(used), "utf-8")
"""

EVERYDAY = """
commands('''
train -m m --threads 2 sample.train
tag -m m sample.test
tag -m m --confidence --include-input sample.test
tag -m m --output jsonl --marginals --n-best 3 sample.test
eval -m m --errors sample.gold
explain -m m sample.gold
inspect --dump m
train -m m --init m --dev sample.gold sample.train
train -m m --l1 0.5 sample.train
tune -m m --folds 2 --gaussian-variance 1,10 sample.train
train -m m --format conll --features ner --default-label nil roles.conll
tag -m m --confidence roles.conll
eval -m m roles.conll
ner -m m article.txt
train -m m --format conll --features pos --lexicon names.tsv roles.conll
tag -m m roles.conll
train -m m --format conll --template roles.template roles.conll
ner article.txt
ner --output text --rules rules.tsv article.txt
ner --output index article.txt
ner --text-field note --least-sure 2 notes.csv
redact --numbered article.txt
simpletagger --train true --model-file m.mallet sample.train
simpletagger --model-file m.mallet sample.test
''')
tagger = crftag.train("sample.train")
tagger.tag([["Helen", "CAPITAL"], ["said", "LOWER"]])
tagger.evaluate("sample.gold")
crftag.load().entities(pathlib.Path("article.txt").read_text("utf-8"))
crftag.load().tag(["Helen", "said"])
crftag.load().tag_document([["Helen", "said", "so"]] * 5000)
tagger.tag_batch([[["Helen", "CAPITAL"], ["said", "LOWER"]]] * 5000)
"""

OTHERS = """
commands('''
train -m m --algorithm sgd sample.train
train -m m --algorithm perceptron sample.train
train -m m --algorithm hmm --unlabelled sample.test sample.train
train -m m --feature-induction sample.train
tag -m m sample.test
network marginals sprinkler.uai --method bp
network learn sprinkler.uai sprinkler.csv -o fitted.uai
''')
"""


def entries_used(folder, *programs):
    done = subprocess.run([sys.executable, "-c", RECORDER, *programs], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return [set(names) for names in json.loads((folder / "used.json").read_bytes())]


def test_real_work_needs_no_other_kernel(tmp_path):
    tasks = [f"for task in warm_up.{name}: task()" for name in ("EVERYDAY", "OTHERS")]
    shipped, compiled = entries_used(tmp_path, *tasks)
    everyday, everything = entries_used(shutil.copytree(ROOT / "data", tmp_path / "data"), EVERYDAY, OTHERS)
    assert len(everyday) > 30
    assert everyday - shipped == set()
    assert everything - compiled == set()
