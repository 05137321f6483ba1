PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.core
	mkdir -p build
	$(BIN)/crftag train -m build/sample.crf data/sample.train
	$(BIN)/crftag tag -m build/sample.crf --include-input data/sample.test
	$(BIN)/crftag ner --output text data/article.txt

test: .venv/.test
	-$(BIN)/crftag compile
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m 'not bounds_checked'
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest --numprocesses 2 -m bounds_checked

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.bench
	$(BIN)/python scripts/benchmark $(ARGS)

.venv/.core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q crftag
	touch $@

.venv/.test .venv/.lint .venv/.bench: .venv/.%: .venv/.core
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
