# Apply seeded changes to busy clusters, and judge what became of their jobs. Needs root. See docs/campaign.md.

# Only what the caller gives is passed on, since other targets have their own defaults for these names.
given = $(if $(filter-out file undefined,$(origin $1)),$2 $($1))

.PHONY: campaign

campaign: lab-packages setup
	PYTHONPATH=$(CURDIR):$(CURDIR)/molecule nice -n 15 $(VENV)/bin/python -m tests.campaign $(call given,SUITES) \
		$(call given,THROUGH,--through) $(call given,CASES,--cases) $(call given,SEED,--seed) \
		$(call given,WORKERS,--workers) $(call given,CASE,--case)
