PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Some peers of the benchmarks need an older pandas, so they get an environment of their own.
BENCH_VENV ?= $(VENV)-bench
LOWEST_VENV ?= $(VENV)-lowest

.PHONY: all-figures install test test-lowest lint bench reference clean

all-figures: install  ## every figure and table, and outputs/report/index.html
	$(BIN)/nlsp all-figures

install: $(VENV)/installed

test: $(VENV)/installed-test
	$(BIN)/pytest -q -rfEs -n auto

test-lowest: $(LOWEST_VENV)/installed  ## the tests, at the lower bounds in pyproject.toml
	$(LOWEST_VENV)/bin/pytest -q -rfEs -n auto

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(BENCH_VENV)/installed  ## BENCH="linear networks" runs a part
	$(BENCH_VENV)/bin/python -m benchmarks $(BENCH)

reference: install  ## docs/reference.md, from the parameter models
	$(BIN)/python docs/make_reference.py

clean:  ## leaves outputs/ alone
	rm -rf $(VENV) $(BENCH_VENV) $(LOWEST_VENV) build dist nlsp.egg-info

define new-environment
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "nlsp needs Python 3.11 or newer, and $(PYTHON) is not that." \
			"Name one that is, as in: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(@D)
endef

$(VENV)/installed: pyproject.toml
	$(new-environment)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

$(BENCH_VENV)/installed: pyproject.toml
	$(new-environment)
	$(@D)/bin/pip install --quiet --editable '.[bench]'
	touch $@

$(LOWEST_VENV)/installed: pyproject.toml
	$(new-environment)
	grep -oE '"[A-Za-z0-9-]+>=[0-9.]+' $< | sed 's/"//; s/>=/==/' > $(@D)/lowest.txt
	$(@D)/bin/pip install --quiet --constraint $(@D)/lowest.txt --editable '.[test]'
	touch $@
