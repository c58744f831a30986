# Every target sets up what it needs in .venv. docs/development.md describes them.

PYTHON ?= python3
BIN := .venv/bin
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ynpd/tools

export PATH := $(CURDIR)/$(BIN):$(TOOLS)/bin:$(PATH)
# Without cached bytecode, every start of `ynp` compiles the package again.
unexport PYTHONDONTWRITEBYTECODE

CORE := attach/ynp_attach/core/libynp.abi3.so
RUN := .venv/.installed
DEV := .venv/.installed-dev
PEERS := .venv/.installed-bench
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check

protoc = $(BIN)/python -m grpc_tools.protoc -Iproto --python_out=$(1) --grpc_python_out=$(1) \
	--mypy_out=quiet:$(1) --mypy_grpc_out=quiet:$(1) proto/ynp/v1/*.proto

.PHONY: demo test lint stubs bench tools
# An install also builds the core, so make must look at the core only after it.
.NOTPARALLEL:

demo: $(RUN) $(CORE)
	@$(BIN)/python -m tests.demo

test: $(DEV) $(CORE)
	$(BIN)/pytest $(TESTS)

lint: $(DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
	$(BIN)/buf lint proto
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(call protoc,"$$fresh") && \
	if diff -rq -x '__*' -x '*.proto' "$$fresh/ynp/v1" proto/ynp/v1; \
	then echo 'The stubs are fresh.'; \
	else echo 'The stubs do not match the .proto files. Run `make stubs`.' >&2; exit 1; fi

stubs: $(DEV)
	$(call protoc,proto)

bench: $(PEERS) $(CORE)
	$(BIN)/python -m tests.bench $(BENCH)

tools: $(DEV)
	bash .ci/tools "$(TOOLS)"

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
		sys.exit("ynpd needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

$(DEV): EXTRAS := [dev]
$(PEERS): EXTRAS := [dev,bench]
$(RUN) $(DEV) $(PEERS): pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.$(EXTRAS)'
	@$(BIN)/python -m compileall -q proto attach daemon
	@touch $(RUN) $(if $(EXTRAS),$(DEV)) $@

$(CORE): setup.py $(wildcard $(dir $(CORE))*.[ch])
	$(INSTALL) --no-deps --editable .
