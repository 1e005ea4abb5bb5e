PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
# Installing compiles nothing, so Python must keep what it compiles on first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test thorough lint gpu floors bench peers learning tickets mailroom workspace

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[all,dev]"
	touch $@

# A plain install, which has no PyTorch.
.venv-demo/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --constraint constraints.txt --editable .
	touch $@

demo: .venv-demo/.installed
	.venv-demo/bin/noneof demo

# Huge pages, where glibc offers them, spare the tests' many processes most of their page faults.
# Many tests wait for a server or a browser, so two cores keep four workers busy.
test: $(READY)
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1 $(BIN)/pytest --numprocesses 4 --dist worksteal

thorough: $(READY)
	$(BIN)/pytest --numprocesses 4 --dist worksteal --thorough

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# It installs nothing, since a machine with a GPU often has its own PyTorch and no network.
gpu:
	HF_HUB_OFFLINE=1 PYTHONPATH=src $(if $(wildcard $(READY)),$(BIN)/python,$(PYTHON)) -m benchmarks.gpu

floors: $(READY)
	$(BIN)/pytest benchmarks/floors.py

bench: $(READY) .venv-fastembed/.installed
	$(BIN)/python -m benchmarks.speed results/speed
	$(BIN)/python -m benchmarks.install results/install

learning: $(READY)
	$(BIN)/python -m benchmarks.learning
	$(BIN)/python -m benchmarks.false_alarms --splits 50
	$(BIN)/python -m benchmarks.styles

tickets: $(READY) .venv-classifiers/.installed
	$(BIN)/python -m benchmarks.tickets

mailroom: $(READY)
	$(BIN)/python -m benchmarks.inbox
	$(BIN)/python -m benchmarks.mailroom

workspace: $(READY)
	$(BIN)/python -m benchmarks.replay --results results/replay --plot results/replay.png
	$(BIN)/python -m benchmarks.replay banking-waves hwu64-waves --results results/replay --people trusting half-trusting slipping moves burst
	$(BIN)/python -m benchmarks.history
	$(BIN)/python -m benchmarks.fields
	$(BIN)/python -m benchmarks.trackers
	$(BIN)/python -m benchmarks.controller
	$(BIN)/python -m benchmarks.ledger
	$(BIN)/python -m benchmarks.start
	$(BIN)/python -m benchmarks.page

.venv-%/.installed: benchmarks/requirements/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

peers: $(READY) .venv-peers/.installed
	$(BIN)/python -m benchmarks.quality
	$(BIN)/python -m benchmarks.export results/features
	PYTHONPATH=src .venv-peers/bin/python -m benchmarks.peers results/features
