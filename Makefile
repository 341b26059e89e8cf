PYTHON ?= python3
BIN := .venv/bin
PLUGINS := $(patsubst %/pyproject.toml,%,$(wildcard plugins/*/pyproject.toml))
PROJECTS := pyproject.toml $(PLUGINS:%=%/pyproject.toml)

# .python-version is one behind, since CVXOPT has no wheels for this one.
NEWEST := 3.15
NEWEST_PYTHON ?= $(or $(shell command -v python$(NEWEST)),.venvs/python$(NEWEST)/bin/python)
QUICK_TESTS := tests/test_storage.py tests/test_released.py tests/test_cli_fit_predict.py \
	tests/test_cli_list.py tests/test_docs.py tests/test_build.py tests/test_runtime.py \
	tests/test_registry.py tests/files tests/experiments/test_commands.py \
	tests/experiments/test_comparison.py tests/experiments/test_grid_search_parity.py
# A file's tests share cached reference solutions, so they stay in one process.
IN_PARALLEL := --numprocesses 2 --dist loadfile
# An idle BLAS thread would spin on the core that the other process needs.
test test-newest test-lowest: export OPENBLAS_THREAD_TIMEOUT := 4

# Tests start many interpreters. They compile only the modules that they import, and only once.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench install-newest test-newest test-quick-newest test-lowest

demo: .venv/.run
	$(BIN)/python examples/demo.py

test: .venv/.dev
	$(BIN)/pytest -q $(IN_PARALLEL)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy multitwin benchmarks examples $(wildcard plugins/*/src)

# The package as a user gets it today: installed afresh from wheels, with the newest libraries.
install-newest: $(NEWEST_PYTHON)
	$(NEWEST_PYTHON) -m venv --clear .venvs/newest
	.venvs/newest/bin/pip install -q --only-binary :all: --no-compile '.[test]' $(PLUGINS:%=./%)

test-newest: install-newest
	.venvs/newest/bin/pytest -q $(IN_PARALLEL) $(TESTS)

test-quick-newest: TESTS := $(QUICK_TESTS)
test-quick-newest: test-newest

# Every "name>=version" of the projects becomes "name==version".
test-lowest:
	$(PYTHON) -m venv --clear .venvs/lowest
	grep -hoE '"[a-z][][a-z-]*>=[0-9.]+' $(PROJECTS) | grep -v multitwin \
		| sed -E 's/"//; s/\[.*\]//; s/>=/==/' > .venvs/lowest/bounds.txt
	.venvs/lowest/bin/pip install -q -c .venvs/lowest/bounds.txt '.[test]' $(PLUGINS:%=./%)
	.venvs/lowest/bin/pytest -q $(IN_PARALLEL) $(TESTS)

# make bench DATA=path/to/data ARGS="--quick suite linear"
bench: .venv/.bench
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA)) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venvs/python$(NEWEST)/bin/python:
	micromamba create -q -y -p $(CURDIR)/.venvs/python$(NEWEST) -c conda-forge python=$(NEWEST)

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: $(PROJECTS) | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e '.[dev]' $(PLUGINS:%=-e %)
	touch $@

.venv/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[bench]'
	touch $@
