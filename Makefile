PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: all-figures install test lint bench reference clean

all-figures: install  ## every figure and table, and outputs/report/index.html
	$(BIN)/nlsp all-figures

install: $(VENV)/installed

test: $(VENV)/installed-test
	$(BIN)/pytest -q -n auto

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/installed-bench  ## BENCH="linear --cores one" runs a part
	$(BIN)/python -m benchmarks $(BENCH)

reference: install  ## docs/reference.md, from the parameter models
	$(BIN)/python docs/make_reference.py

clean:  ## leaves outputs/ alone
	rm -rf $(VENV) build dist nlsp.egg-info

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
