# `make test` runs the checks and the scenarios. Only the targets in molecule/lab.mk need root.

PYTHON ?= python3
VENV := .venv
GALAXY := .cache/galaxy
COLLECTION := ansible_collections/slurmwright/cluster
LINKS := $(addprefix $(COLLECTION)/,galaxy.yml README.md meta playbooks plugins roles)

export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)
export PYTHONPATH := $(CURDIR)
# The tests start Python thousands of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test setup lint types unit conventions compat docs released bench faults
.NOTPARALLEL:

# The checks use one core, and the lab's images are built meanwhile. Their output comes last.
test: setup
	@mkdir -p .cache
	$(MAKE) lint types unit conventions >.cache/checks.log 2>&1 & checks=$$!; $(MAKE) scenarios; lab=$$?; \
		wait $$checks; checks=$$?; cat .cache/checks.log; [ $$lab = 0 ] && [ $$checks = 0 ]

setup: $(VENV)/.ready $(LINKS)

$(VENV)/.ready: requirements-dev.txt
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || { apt-get update && apt-get install -y python3-venv; }
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r requirements-dev.txt
	touch $@

# Ansible and Python find a collection by this path, wherever the checkout is.
$(LINKS):
	@mkdir -p $(@D)
	@ln -sfn ../../../$(@F) $@

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ansible-lint --offline </dev/null

types: setup
	$(VENV)/bin/mypy
	MYPYPATH=molecule $(VENV)/bin/mypy -p lab

unit: setup
	$(VENV)/bin/pytest

$(GALAXY)/.ready: requirements-galaxy.txt | $(VENV)/.ready
	$(PYTHON) -m venv --without-pip $(GALAXY)
	$(VENV)/bin/pip --python $(GALAXY)/bin/python install --quiet --no-compile -r $<
	touch $@

conventions: setup $(GALAXY)/.ready
	tests/conventions.sh $(GALAXY)

# Puts each fault of tests/faults.py into a copy of the collection, and expects a check to fail.
faults: setup
	$(VENV)/bin/python -m tests.faults

compat: setup
	$(PYTHON) -m venv .cache/ansible-$(ANSIBLE)
	.cache/ansible-$(ANSIBLE)/bin/pip install --quiet 'ansible-core==$(ANSIBLE).*'
	ANSIBLE_BIN=.cache/ansible-$(ANSIBLE)/bin $(VENV)/bin/pytest tests/playbooks

# See docs/scale.md. BENCH='--sizes 1000 10000 --parts offline' runs less.
bench: setup
	$(VENV)/bin/python -m tests.benchmarks $(BENCH)

docs: setup
	$(VENV)/bin/python -m tests.generated_docs

released: setup
	$(VENV)/bin/python -m tests.released.names

-include molecule/lab.mk
-include tests/differential/differential.mk
-include tests/campaign/campaign.mk
