# Every target but install sets up what it needs in .venv. docs/development.md describes them.

PYTHON ?= python3
BIN := .venv/bin
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ynpd/tools

export PATH := $(CURDIR)/$(BIN):$(TOOLS)/bin:$(PATH)
# Without cached bytecode, every start of `ynp` compiles the package again.
unexport PYTHONDONTWRITEBYTECODE

CORE := attach/ynp_attach/core/libynp.abi3.so
PAGE := daemon/ynpd/web/page
RUN := .venv/.installed
DEV := .venv/.installed-dev
PEERS := .venv/.installed-bench
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check
CHECK_PYTHON = $(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
	sys.exit("ynpd needs Python 3.11 or later. Name one: make PYTHON=python3.11")'

protoc = $(BIN)/python -m grpc_tools.protoc -Iproto --python_out=$(1) --grpc_python_out=$(1) \
	--mypy_out=quiet:$(1) --mypy_grpc_out=quiet:$(1) proto/ynp/v1/*.proto

# For `make install`. These are taken from make's arguments, never from the environment.
AUTO_ATTACH :=
VENV := /opt/ynpd
ROOT :=

.PHONY: demo test test-vm lint stubs bench stress fuzz soak tools install
# An install also builds the core, so make must look at the core only after it.
.NOTPARALLEL:

demo: $(RUN) $(CORE)
	@$(BIN)/python -m tests.demo

# More workers than cores, since a test often waits for its target. A file's tests share fixtures.
test: $(DEV) $(CORE)
	$(BIN)/pytest $(or $(TESTS),--numprocesses 4 --dist loadfile)

test-vm: $(DEV)
	bash tests/systemd/vm/run "$(dir $(TOOLS))vm"

lint: $(DEV)
	@bash .ci/tools "$(TOOLS)" typescript
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	"$(TOOLS)/bin/tsc" --project .
	$(BIN)/lint-imports
	$(BIN)/buf lint proto
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(call protoc,"$$fresh") && \
	$(BIN)/python -m ynpd.web.stubs "$$fresh" && \
	if diff -rq -x '__*' -x '*.proto' "$$fresh/ynp/v1" proto/ynp/v1 && \
	diff -q --to-file=$(PAGE) "$$fresh/schema.js" "$$fresh/messages.d.ts"; \
	then echo 'The stubs are fresh.'; \
	else echo 'The stubs do not match the .proto files. Run `make stubs`.' >&2; exit 1; fi

stubs: $(DEV)
	$(call protoc,proto)
	$(BIN)/python -m ynpd.web.stubs $(PAGE)

bench: $(PEERS) $(CORE)
	$(BIN)/python -m tests.bench $(BENCH)

stress: $(DEV) $(CORE)
	$(BIN)/python -m tests.stress $(STRESS)

fuzz: $(DEV) $(CORE)
	$(BIN)/python -m tests.fuzz $(FUZZ)

soak: $(DEV) $(CORE)
	$(BIN)/python -m tests.soak $(SOAK)

tools: $(DEV)
	bash .ci/tools "$(TOOLS)"

# The python3 on PATH may live in a home folder, which the service cannot see.
install: PYTHON = /usr/bin/python3
install: export AUTO_ATTACH := $(AUTO_ATTACH)
install:
	@test -n "$$AUTO_ATTACH" -o -e "$(ROOT)/etc/ynpd/options" || { \
		echo "Choose what the service records without being asked."; \
		echo "Add AUTO_ATTACH=all, unit:GLOB, user:NAME or command:GLOB, or else AUTO_ATTACH=none."; \
		exit 2; } >&2
	@$(CHECK_PYTHON)
	umask 022 && { test -x "$(VENV)/bin/pip" || $(PYTHON) -m venv "$(VENV)"; }
	@# pip builds in place, and would leave root's files in the checkout.
	@umask 022 && copy=$$(mktemp -d) && trap 'rm -r "$$copy"' EXIT && \
	cp -R pyproject.toml setup.py README.md proto attach daemon systemd "$$copy" && \
	chmod -R a+rX "$$copy"/* && \
	"$(VENV)/bin/pip" install --quiet --disable-pip-version-check "$$copy[fleet]"
	umask 022 && mkdir -p "$(ROOT)/usr/local/bin"
	ln -sf "$(VENV)/bin/ynp" "$(VENV)/bin/ynpd" "$(ROOT)/usr/local/bin"
	@set -f -- && for rule in $$AUTO_ATTACH; do set -- "$$@" "auto_attach=$$rule"; done && \
	"$(VENV)/bin/ynpd" install $(if $(ROOT),--root "$(ROOT)") "$$@"

$(BIN)/pip:
	@$(CHECK_PYTHON)
	$(PYTHON) -m venv .venv

$(DEV): EXTRAS := [dev,fleet]
$(PEERS): EXTRAS := [dev,fleet,bench]
$(RUN) $(DEV) $(PEERS): pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.$(EXTRAS)'
	@$(BIN)/python -m compileall -q proto attach daemon
	@touch $(RUN) $(if $(EXTRAS),$(DEV)) $@

$(CORE): setup.py $(shell find attach daemon -name '*.[ch]')
	$(INSTALL) --no-deps --editable .
