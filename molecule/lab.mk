# The demo and the molecule scenarios, on hosts in containers. All of them need root. See docs/lab.md.

SUITE ?= trixie
NAME = default
STEP = test
LAB = $(NAME)-$(SUITE)
LABCTL := molecule/labctl
# The emulator is installed only for a scenario that has a virtual machine.
VM_PACKAGES = $(shell grep -qs lab_vm molecule/$(NAME)/inventory.yml && echo e2fsprogs qemu-system-x86 qemu-utils)
LAB_PACKAGES = apt-utils debian-archive-keyring iproute2 mmdebstrap netcat-openbsd openssh-client procps \
	systemd-container $(VM_PACKAGES)
SCENARIOS := $(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml))
# These take too long for every change, so `make scenarios` leaves them out.
LONGEST := changes busy vm accounting
BY_NAME_ONLY := auth databases dnf maintenance pipeline production recovery releases source surroundings unvisited upgrade upgrade_shared
AT_ONCE ?= 3
DEMO_INVENTORY := /var/lib/slurmwright-lab/demo/inventory.yml
SUMMARY := ANSIBLE_STDOUT_CALLBACK=slurmwright.cluster.summary
DEMO_PLAY := ansible-playbook -i $(DEMO_INVENTORY) slurmwright.cluster.install

.PHONY: demo demo-down scenario scenarios lab-packages bench-lab bench-queue bench-canary bench-unvisited bench-upgrade

lab-packages:
	@[ "$$(id -u)" = 0 ] || { echo "The lab makes namespaces and mounts: run this as root." >&2; exit 1; }
	@[ "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(LAB_PACKAGES) 2>&1 | sort -u)" = installed ] || { \
		apt-get update && \
		DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(LAB_PACKAGES); }

demo: lab-packages setup
	$(LABCTL) up --suite $(SUITE) demo molecule/default/inventory.yml
	$(SUMMARY) $(VENV)/bin/$(DEMO_PLAY) </dev/null
	$(LABCTL) shell demo login sinfo
	$(LABCTL) shell demo login "runuser -l alice -c 'srun --nodes=3 --label hostname'"
	@echo
	@echo "The cluster is running. As root:"
	@echo "  a shell:        $(LABCTL) shell demo login    (then: su - alice)"
	@echo "  its inventory:  $(DEMO_INVENTORY)"
	@echo "  apply an edit:  ANSIBLE_COLLECTIONS_PATH=. $(SUMMARY) $(VENV)/bin/$(DEMO_PLAY)"
	@echo "  remove it all:  make demo-down"

demo-down: setup
	$(LABCTL) down demo
	$(if $(KEEP_CACHE),,$(LABCTL) drop-cache)

# Thirty hosts, which is too much for `make test`. See docs/scale.md.
bench-lab: lab-packages setup
	PYTHONPATH=$(CURDIR):$(CURDIR)/molecule $(VENV)/bin/python -m tests.benchmarks.on_lab

# BENCH='--real 20 --asleep' runs less. 2,000 slurmd need 10 GB of memory.
bench-unvisited: lab-packages setup
	PYTHONPATH=$(CURDIR):$(CURDIR)/molecule $(VENV)/bin/python -m tests.benchmarks.unvisited $(BENCH)

bench-queue: lab-packages setup
	PYTHONPATH=$(CURDIR):$(CURDIR)/molecule $(VENV)/bin/python -m tests.benchmarks.full_queue

bench-canary: lab-packages setup
	PYTHONPATH=$(CURDIR):$(CURDIR)/molecule $(VENV)/bin/python -m tests.benchmarks.canary

bench-upgrade: lab-packages setup
	PYTHONPATH=$(CURDIR):$(CURDIR)/molecule $(VENV)/bin/python -m tests.benchmarks.upgrade

scenario: lab-packages setup
	@[ -f molecule/$(NAME)/molecule.yml ] || { echo "NAME must be one of: $(SCENARIOS)" >&2; exit 1; }
	$(LABCTL) build --suite $(SUITE)
	LAB=$(LAB) SUITE=$(SUITE) PYTHONPATH=$(CURDIR):$(CURDIR)/molecule \
		MOLECULE_GLOB='molecule/*/molecule.yml' MOLECULE_EPHEMERAL_DIRECTORY=$(CURDIR)/.cache/molecule/$(LAB) \
		$(VENV)/bin/molecule --base-config molecule/shared/base.yml \
		$(STEP) --scenario-name $(NAME) --no-command-borders </dev/null

# Scenarios wait for daemons much of the time, so several run at once. Each one's output is printed whole.
scenarios: export PYTEST_ADDOPTS += $(if $(THOROUGH),,-m 'not thorough')
scenarios: lab-packages setup
	$(LABCTL) build --suite $(SUITE)
	@mkdir -p .cache
	printf '%s\n' $(LONGEST) $(filter-out $(LONGEST) $(BY_NAME_ONLY),$(SCENARIOS)) | xargs -P $(AT_ONCE) -I NAMED sh -c \
		'$(MAKE) scenario NAME=NAMED >.cache/NAMED.log 2>&1; status=$$?; cat .cache/NAMED.log; exit $$status'
