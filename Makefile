PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint test-rl test-install

demo: $(VENV)/installed
	$(BIN)/sp2rl demo

test: $(VENV)/installed-test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/installed-lint $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-rl: $(VENV)/installed-rl $(VENV)/installed-test
	$(BIN)/pytest -q tests/rl "tests/test_docs.py::test_the_code_of_a_page_runs[docs/rl-guide.md]"

test-install:
	PYTHON=$(PYTHON) .ci/installs

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
