PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint verify notebooks wheel bench

demo: $(VENV)/.base
	$(BIN)/python examples/demo.py
	$(BIN)/qcformal verify proofs --jobs 2

test: $(VENV)/.dev
	$(BIN)/python -c "import qcformal; qcformal.warm_up()"
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

verify: $(VENV)/.base
	$(BIN)/qcformal verify proofs --jobs 2

# Runs every notebook. With WRITE=--write, it also stores the new outputs.
notebooks: $(VENV)/.dev
	$(BIN)/python -m tests.run_notebooks $(WRITE)

wheel: $(VENV)/.dev
	$(BIN)/python -m tests.check_install

# ONLY="oracle games" runs just those.
bench: $(VENV)/.bench
	$(BIN)/python -m tests.benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'qcformal needs Python 3.11 or later')"
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@

$(VENV)/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[sklearn,bench]"
	touch $@
