RELEASE := -c release --static-swift-stdlib
VENV    := .build/venv
PYTHON  := $(VENV)/bin/python
SUITE   := Tests/Interop $(addprefix --ignore=Tests/Interop/,cluster home_assistant isolated package readme)
NEWER   := .build/mosquitto/sbin/mosquitto

NEWER_LIBRARY := .build/newer-library
NEWER_GANGWAY := $(NEWER_LIBRARY)/swift/debug/gangway
MQTT_TESTS    := $(addprefix Tests/Interop/,broker failover rooms/test_presence.py rooms/test_routing.py)

OLD_CLIENTS := $(foreach name,python-socketio-4 socketio-client,.build/old_clients/$(name)/installed)
SPARKPLUG   := .build/sparkplug/installed

HOME_ASSISTANT := $(CURDIR)/.build/home-assistant

RELEASED        := .build/released
RELEASED_COMMIT := f923e9a38ae8bc80a8745a0006c8ffbe968a2736

AUTOBAHN := $(CURDIR)/.build/autobahn
FUZZER   := .build/fuzz/release/Fuzz
FUZZ_SECONDS ?= 60

SEEDS   := 1-20
SECONDS := 120

# Shell scripts are found by their name or their first line. These are older than the check: add nothing here.
UNCHECKED_SCRIPTS := .ci/run $(addprefix packaging/,install install-packages debian/build debian/postinst debian/postrm debian/prerm)
IS_SCRIPT         := FILENAME ~ /\.(ba)?sh$$/ || /^\#!.*[\/ ](ba|da)?sh( |$$)/ { print substr(FILENAME, 3) } { nextfile }
SCRIPTS            = $(shell find . \( -name .build -o -name .git \) -prune -o -type f -exec awk '$(IS_SCRIPT)' {} +)

# Runs the tests in $(1) that $(2) selects. Four at once could starve one of a promised time, so those run afterwards, alone.
define interop
$(PYTHON) -m pytest $(1) -m "$(2) and not timed" --numprocesses=4
$(PYTHON) -m pytest $(1) -m "$(2) and timed"
endef

# Runs pytest in a network namespace that has only loopback.
ISOLATED = unshare --map-root-user --net sh -c 'PATH=$$PATH:/usr/sbin; ip link set lo up && exec "$$@"' - $(PYTHON) -m pytest

PREFIX ?= /usr/local

.PHONY: run build install deb schema test test-full test-videosdk test-upgrade test-package lint bench autobahn fuzz chaos
.PHONY: test-cluster test-home-assistant test-newer-broker test-newer-library test-stream test-machine test-readme
.PHONY: unit-tests environments build-packages test-packages

## Serves bridge.yml, with a private broker unless one already answers.
run: build
	.build/release/gangway run --with-broker

## Builds .build/release/gangway, which runs on a machine without Swift.
build: build-packages
	swift build $(RELEASE) --product gangway

## Installs the program, its manual and its unit. It builds only if nothing is built, since `sudo` may not find Swift.
install: $(if $(wildcard .build/release/gangway),,build)
	packaging/install .build/release/gangway $(PREFIX) $(DESTDIR)

## Makes .build/gangway_<version>_<architecture>.deb.
deb: build
	@packaging/install-packages deb
	packaging/debian/build .build/release/gangway .build

## Writes the JSON Schema again, after a change to the keys of bridge.yml.
schema: build-packages
	swift run gangway generate schema > packaging/bridge.schema.json

## The unit tests, then the debug build against a real broker and real clients.
test: build-packages test-packages
	$(MAKE) --jobs=2 unit-tests environments
	$(MAKE) test-videosdk
	$(call interop,$(SUITE),not slow)

## The same with the slow tests and the targets named here, then some on conda-forge's Mosquitto.
test-full: export SCHEDULES = 10
test-full: unit-tests test-videosdk test-readme test-cluster test-newer-library test-home-assistant test-stream test-package \
		$(VENV)/installed $(OLD_CLIENTS) $(SPARKPLUG)
	$(call interop,$(SUITE),(slow or not slow))
	$(MAKE) test-newer-broker

## The tests of presence and of failures, on conda-forge's Mosquitto.
test-newer-broker: export MOSQUITTO = $(CURDIR)/$(NEWER)
test-newer-broker: build-packages $(VENV)/installed $(OLD_CLIENTS) $(SPARKPLUG) $(NEWER)
	swift build --product gangway
	$(call interop,$(SUITE) -k "presence or failover",(slow or not slow))

## The MQTT tests, on a debug build against conda-forge's libmosquitto, which is stricter than Debian 12's.
test-newer-library: export GANGWAY = $(CURDIR)/$(NEWER_GANGWAY)
test-newer-library: build-packages $(VENV)/installed $(NEWER_LIBRARY)/installed
	swift build --scratch-path $(NEWER_LIBRARY)/swift --product gangway -Xcc -I$(CURDIR)/$(NEWER_LIBRARY)/include \
		-Xswiftc -L$(CURDIR)/$(NEWER_LIBRARY)/lib -Xlinker -rpath -Xlinker $(CURDIR)/$(NEWER_LIBRARY)/lib
	ldd $(NEWER_GANGWAY) | grep -F $(NEWER_LIBRARY)/lib/libmosquitto
	$(call interop,$(MQTT_TESTS),not slow)

## The real VideoSDK package. It can dial its vendor, so it runs in a network namespace that has only loopback.
test-videosdk: build-packages $(VENV)/installed .build/videosdk/installed
	swift build --product gangway
	$(ISOLATED) Tests/Interop/isolated --numprocesses=2

## The real Home Assistant, likewise with only loopback. It needs micromamba.
test-home-assistant: build-packages $(VENV)/installed $(HOME_ASSISTANT)/installed
	swift build --product gangway
	$(ISOLATED) Tests/Interop/home_assistant

## The debug build against the recordings of what each release stored and offered. `make test` includes it.
test-upgrade: build-packages $(VENV)/installed $(SPARKPLUG)
	swift build --product gangway
	$(PYTHON) -m pytest Tests/Interop/upgrade --numprocesses=4

## The README's first commands, on the release build. They use fixed ports, so they get a network of their own.
test-readme: build $(VENV)/installed
	GANGWAY=$(CURDIR)/.build/release/gangway $(ISOLATED) Tests/Interop/readme

## The debug build on a cluster of two ejabberd nodes.
test-cluster: build-packages $(VENV)/installed
	@packaging/install-packages cluster
	swift build --product gangway
	$(PYTHON) -m pytest Tests/Interop/cluster

## The benchmark's live stream, at a size that the debug build keeps up with.
test-stream: build-packages $(VENV)/installed
	swift build --product gangway
	swift build --product gangway-bench
	.build/debug/gangway-bench --work stream --rounds 1 --subscribers 400 --messages 300

## The release build, from its Debian package.
test-package: deb $(VENV)/installed
	$(PYTHON) -m pytest Tests/Interop/package

## The packages of the last release and of today, under real systemd in an emulated machine. It needs root.
test-machine: deb $(RELEASED)/unpacked-$(RELEASED_COMMIT)
	@packaging/install-packages machine
	$(MAKE) -C $(RELEASED) deb
	Tests/Machine/boot .build/machine $(RELEASED)/.build/gangway_*.deb $$(ls -t .build/gangway_*.deb | head -1)

## NODE_PATH is for a Node that is not Debian's, which would not find the modules of Debian's eslint.
lint: test-packages $(VENV)/installed
	swift format lint --strict --recursive --parallel Package.swift Sources Benchmarks Tests
	$(PYTHON) Tests/Interop/layout_lint.py
	$(PYTHON) -m ruff check --config Tests/Interop/pyproject.toml docs/examples
	$(PYTHON) -m ruff check Tests/Interop
	$(PYTHON) -m ruff format --check --config Tests/Interop/pyproject.toml docs/examples
	$(PYTHON) -m ruff format --check Tests/Interop
	cd Tests/Interop && $(CURDIR)/$(PYTHON) -m mypy
	NODE_PATH=/usr/share/nodejs eslint --format unix --ext .js,.mjs,.cjs --max-warnings 0 .
	shellcheck $(filter-out $(UNCHECKED_SCRIPTS),$(SCRIPTS))

## Measures the release build; `make bench BENCH=--help` lists the options.
bench: build
	@packaging/install-packages bench
	swift build $(RELEASE) --product gangway-bench
	.build/release/gangway-bench $(BENCH)

## Runs each of SEEDS for SECONDS under faults, and checks the promise of delivery. `CHAOS=--help` lists more options.
chaos: $(VENV)/installed $(if $(GANGWAY),,build-packages)
	$(if $(GANGWAY),,swift build --product gangway)
	PYTHONPATH=Tests/Interop $(PYTHON) -m chaos --seeds $(SEEDS) --seconds $(SECONDS) --directory .build/chaos $(CHAOS)

## Runs the Autobahn suite against the WebSocket layer. It needs micromamba.
autobahn: build-packages $(VENV)/installed $(AUTOBAHN)/installed
	swift build --product Echo
	$(PYTHON) Tests/Interop/autobahn_suite.py $(AUTOBAHN)

## Fuzzes each parser, or those that FUZZ names, for FUZZ_SECONDS. It goes on after a finding, and fails at the end.
fuzz: export SWIFT_BACKTRACE = enable=no
fuzz: build-packages
	GANGWAY_FUZZ=1 swift build -c release --scratch-path .build/fuzz --product Fuzz \
		-Xswiftc -sanitize=fuzzer,address -Xswiftc -enable-testing
	@mkdir -p .build/fuzz/corpus .build/fuzz/findings; failed=; \
	for target in $(or $(FUZZ),$$($(FUZZER))); do \
		echo "Fuzzing $$target"; \
		$(FUZZER) $$target .build/fuzz/corpus/$$target -artifact_prefix=.build/fuzz/findings/$$target- \
			-max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=10 -verbosity=0 -print_funcs=0 \
			-print_final_stats=1 || failed="$$failed $$target"; \
	done; \
	[ -z "$$failed" ] || { echo "Failed:$$failed. The inputs are in .build/fuzz/findings." >&2; exit 1; }

# This also builds .build/debug/gangway, which the interoperability tests run.
# With fixed hashing, a seed gives the same simulated schedule on every run.
unit-tests: build-packages
	SWIFT_DETERMINISTIC_HASHING=1 swift test --explicit-target-dependency-import-check error

build-packages:
	@packaging/install-packages build

test-packages:
	@packaging/install-packages test

environments: $(VENV)/installed $(OLD_CLIENTS) $(SPARKPLUG) .build/videosdk/installed

$(VENV)/installed: Tests/Interop/requirements.txt packaging/install-packages
	@packaging/install-packages test
	python3 -m venv --clear $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@

# An old Socket.IO client cannot share an environment with the current one.
.build/old_clients/%/installed: Tests/Interop/old_clients/%.txt | $(VENV)/installed
	python3 -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@

.build/videosdk/installed: Tests/Interop/isolated/requirements.txt | $(VENV)/installed
	python3 -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@

$(SPARKPLUG): Tests/Interop/sparkplug/requirements.txt | $(VENV)/installed
	python3 -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@

$(HOME_ASSISTANT)/installed: Tests/Interop/home_assistant/requirements.txt
	@command -v micromamba >/dev/null || \
		{ echo "make test-home-assistant needs micromamba, to install Python 3.14: see docs/contributors/testing.md" >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --yes --quiet --root-prefix $(CURDIR)/.build/mamba --prefix $(@D) \
		--override-channels --channel conda-forge python=3.14 pip
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@

$(RELEASED)/unpacked-$(RELEASED_COMMIT):
	@git cat-file -e $(RELEASED_COMMIT) 2>/dev/null || \
		{ echo "make test-machine needs the commit $(RELEASED_COMMIT). In a shallow clone, run: git fetch --unshallow" >&2; exit 1; }
	rm -rf $(RELEASED)
	mkdir -p $(RELEASED)
	git archive $(RELEASED_COMMIT) | tar -x -C $(RELEASED)
	touch $@

$(NEWER):
	@command -v micromamba >/dev/null || \
		{ echo "make test-full needs micromamba, to install conda-forge's Mosquitto: see docs/contributors/testing.md" >&2; exit 1; }
	micromamba create --yes --quiet --root-prefix $(CURDIR)/.build/mamba --prefix $(CURDIR)/.build/mosquitto \
		--override-channels --channel conda-forge mosquitto=2.0.20

# Mosquitto's files alone: the rest of that prefix would replace the system's OpenSSL too.
$(NEWER_LIBRARY)/installed: $(NEWER)
	rm -rf $(@D)
	mkdir -p $(@D)/include $(@D)/lib
	cp -R .build/mosquitto/include/mosquitto* .build/mosquitto/include/mqtt_protocol.h $(@D)/include
	cp -P .build/mosquitto/lib/libmosquitto.so* $(@D)/lib
	touch $@

# Twisted's setup script needs this release of incremental to be there already.
$(AUTOBAHN)/installed: Tests/Interop/autobahn-requirements.txt
	rm -rf $(AUTOBAHN)
	micromamba create --yes --quiet --root-prefix $(CURDIR)/.build/mamba --prefix $(AUTOBAHN) \
		--override-channels --channel conda-forge python=2.7 pip
	$(AUTOBAHN)/bin/python -m pip install --quiet incremental==16.10.1
	$(AUTOBAHN)/bin/python -m pip install --quiet --requirement $<
	touch $@
