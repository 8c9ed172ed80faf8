PYTHON ?= $(shell command -v python$$(cat .python-version) || command -v python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-slow lint dashboard

run: $(VENV)/installed
	$(BIN)/svmbench run

test: $(VENV)/installed-dev
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadfile

# These start worker processes and compare times, so they run one at a time.
test-slow: $(VENV)/installed-dev
	$(BIN)/pytest -m slow

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	@# import-linter reads one directory tree, so the plugins are copied to where the wheel has them.
	rm -rf build/layers && mkdir -p build/layers && cp -R svmbench build/layers/ && cp -R solvers datasets build/layers/svmbench/
	cd build/layers && $(abspath $(BIN))/lint-imports --no-cache ../../pyproject.toml

dashboard: $(VENV)/installed-dev
	$(BIN)/asv machine --yes
	$(BIN)/asv run --python=same --show-stderr --set-commit-hash "$$(git rev-parse HEAD)"
	$(BIN)/asv publish

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
