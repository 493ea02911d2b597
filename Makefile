PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs test-nn test-install study

demo: $(VENV)/installed
	$(BIN)/sp2rl demo

test: $(VENV)/installed-test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/installed-lint $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# docs/site/pages.py fills build/pages. Any warning, such as one of a broken link, fails the build.
docs: $(VENV)/installed-docs
	rm -rf build/pages build/site
	mkdir -p build/pages
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site --doctree-dir build/pages/.doctrees \
		build/pages build/site
	@echo "Open build/site/index.html"

# The tests, pages and examples that `make test` skips where PyTorch is missing.
test-nn: $(VENV)/installed-test-nn
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile tests/nn tests/rl tests/test_docs.py \
		tests/test_stored_parts.py -k "not test_docs or rl-guide or networks or crf-layer or own_loop"

test-install:
	PYTHON=$(PYTHON) .ci/installs

# Run examples/studies/NAME.toml, and renew the files that are kept of it. Its tables lose their plots.
study: KEPT = benchmarks/results/studies/$(NAME)
study: $(VENV)/installed-study
	$(BIN)/sp2rl study examples/studies/$(NAME).toml --out build/studies/$(NAME)
	mkdir -p $(KEPT)
	for file in $$(git -C $(KEPT) ls-files); do cp build/studies/$(NAME)/$$file $(KEPT)/$$file || exit; done
	sed '/^!\[/,+3d' build/studies/$(NAME)/results.md > $(KEPT)/results.md

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
