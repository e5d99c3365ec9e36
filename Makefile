# Each target makes the virtual environment that it needs from a bare python3.
PYTHON ?= python3
VENV ?= .venv
FUZZ_SECONDS ?= 60

BIN := $(VENV)/bin
PEERS := $(VENV)-bench
# Without npm, the tests skip the JavaScript clients and say so.
JS_CLIENTS := $(if $(shell command -v npm),tests/js/node_modules/.package-lock.json)

.PHONY: demo test test-slow lint bench bench-check fuzz fuzz-check e2e

demo: $(VENV)/.base
	@$(BIN)/sse assemble docs/examples/chat.sse

test: $(VENV)/.with-test
	$(BIN)/python -m pytest -q -n auto $(ARGS)

test-slow: $(VENV)/.with-test $(JS_CLIENTS)
	FULL=1 $(BIN)/python -m pytest -q -n auto --cov $(ARGS)

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(PEERS)/.base
	$(PEERS)/bin/python -m pip install -q --group bench
	$(PEERS)/bin/python -m bench $(ARGS)
ifeq ($(ARGS),)
	$(PEERS)/bin/python -m bench.proxy_cpu
	$(PEERS)/bin/python -m bench.concurrency
	$(PEERS)/bin/python -m bench.requests
endif

bench-check: $(VENV)/.base
	$(BIN)/python -m bench.gate $(ARGS)

fuzz: $(VENV)/.with-fuzz
	$(BIN)/python -m fuzz --seconds $(FUZZ_SECONDS) $(ARGS)

fuzz-check: $(VENV)/.with-fuzz
	$(BIN)/python -m fuzz --runs 1500

e2e: $(VENV)/.with-test $(VENV)/.with-e2e
	$(BIN)/python -m tests.e2e $(ARGS)

tests/js/node_modules/.package-lock.json: tests/js/package-lock.json
	npm ci --prefix tests/js --ignore-scripts --no-audit --no-fund --loglevel=error

# pip reads dependency groups from 25.1 on.
$(VENV)/.base $(PEERS)/.base: pyproject.toml
	@$(PYTHON) -m venv $(@D)
	@$(@D)/bin/python -m pip install -q "pip>=25.1" >&2
	@$(@D)/bin/python -m pip install -q -e . >&2
	@touch $@

$(VENV)/.with-%: $(VENV)/.base
	$(BIN)/python -m pip install -q --group $*
	@touch $@
