# Compare the checker with the real daemons and a real job. Needs root. See docs/checking.md.

CASES ?= 2000
SEED ?= 1
WORKERS ?= 1
MINUTES ?= inf
SUITES ?= bookworm trixie forky

.PHONY: differential

differential: setup
	PYTHONPATH=$(CURDIR):$(CURDIR)/molecule nice -n 15 $(VENV)/bin/python -m tests.differential \
		--cases $(CASES) --seed $(SEED) --at-once $(WORKERS) --minutes $(MINUTES) $(SUITES)
