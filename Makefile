RELEASE := -c release --static-swift-stdlib
VENV    := .build/venv
PYTHON  := $(VENV)/bin/python
PYTEST  := $(PYTHON) -m pytest Tests/Interop --numprocesses=4
NEWER   := .build/mosquitto/sbin/mosquitto

.PHONY: run build test test-full lint bench unit-tests build-packages

## Serves bridge.yml, with a private broker unless one already answers.
run: build
	.build/release/gangway run --with-broker

## Builds .build/release/gangway, which runs on a machine without Swift.
build: build-packages
	swift build $(RELEASE) --product gangway

## The unit tests, then the debug build against a real broker and real clients.
test: unit-tests $(VENV)/installed
	$(PYTEST) -m "not slow"

## The same, with the tests that wait out real timeouts, then presence and faults on conda-forge's Mosquitto.
test-full: unit-tests $(VENV)/installed $(NEWER)
	$(PYTEST)
	MOSQUITTO=$(CURDIR)/$(NEWER) $(PYTEST) -k "presence or test_faults"

lint: $(VENV)/installed
	swift format lint --strict --recursive --parallel Package.swift Sources Tests/Unit
	$(PYTHON) -m ruff check Tests/Interop
	$(PYTHON) -m ruff format --check Tests/Interop
	cd Tests/Interop && $(CURDIR)/$(PYTHON) -m mypy

## Measures the release build; `make bench BENCH=--help` lists the options.
bench: build
	swift build $(RELEASE) --product gangway-bench
	.build/release/gangway-bench $(BENCH)

# This also builds .build/debug/gangway, which the interoperability tests run.
# With fixed hashing, a seed gives the same simulated schedule on every run.
unit-tests: build-packages
	SWIFT_DETERMINISTIC_HASHING=1 swift test

build-packages:
	@packaging/install-packages build

$(VENV)/installed: Tests/Interop/requirements.txt packaging/install-packages
	@packaging/install-packages test
	python3 -m venv --clear $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(NEWER):
	@command -v micromamba >/dev/null || \
		{ echo "make test-full needs micromamba, to install conda-forge's Mosquitto: see docs/broker.md" >&2; exit 1; }
	micromamba create --yes --quiet --root-prefix $(CURDIR)/.build/mamba --prefix $(CURDIR)/.build/mosquitto \
		--override-channels --channel conda-forge mosquitto=2.0.20
