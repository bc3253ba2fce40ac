PYTHON ?= python3
VENV := .venv
HERMES_VENV := .venv-hermes
TOKSCALE := .venv-tokscale
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run test test-hermes test-platforms lint docs bench faults pins

# Flags go in ARGS: make run ARGS="--web.listen-address 127.0.0.1:9000"
run: $(VENV)/.runtime
	@exec $(BIN)/python scripts/run.py $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 $(ARGS)

test-hermes: $(VENV)/.dev $(HERMES_VENV)/.installed
	$(BIN)/python -m tests_hermes $(ARGS)

# Needs Debian on x86-64, root and micromamba. It keeps its downloads in ~/.cache/lens-exporter/platforms.
test-platforms: $(VENV)/.dev
	$(BIN)/python -m pytest --capture=no tests_platforms $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/.dev
	$(BIN)/python scripts/metric_reference.py
	$(BIN)/python scripts/vendor_reference.py
	$(BIN)/python -m scripts.dashboards
	$(BIN)/python -m scripts.alerts

# Needs npm, for one of the two programs that it compares with.
bench: $(VENV)/.runtime $(HERMES_VENV)/.installed $(TOKSCALE)/.installed
	$(BIN)/python -m benchmarks $(ARGS)

# One at a time, as some print timings. To stage one fault: make faults ARGS="-k kills"
faults: $(VENV)/.dev
	FAULTS=full $(BIN)/python -m pytest --capture=no tests/faults $(ARGS)

# Needs uv. Run it after changing the dependencies in pyproject.toml.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
pins:
	$(COMPILE) pyproject.toml -o requirements.txt
	$(COMPILE) --group dev --constraint requirements.txt -o requirements-dev.txt
	$(COMPILE) requirements-hermes.in -o requirements-hermes.txt

$(VENV)/.runtime: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) --requirement requirements.txt
	$(PIP) --no-deps --editable .
	@touch $@

$(VENV)/.dev: requirements-dev.txt $(VENV)/.runtime
	$(PIP) --requirement requirements-dev.txt
	@touch $@

$(HERMES_VENV)/.installed: requirements-hermes.txt
	$(PYTHON) -m venv $(HERMES_VENV)
	$(HERMES_VENV)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(TOKSCALE)/.installed:
	npm install --silent --no-save --ignore-scripts --prefix $(TOKSCALE) @tokscale/cli-linux-x64-gnu@4.17.0
	@touch $@
