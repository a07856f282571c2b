# Tests on reference data run where DPM3D_DATA names it.
# They name the whole workspace, since another choice of packages would build the dependencies again.
# API_DRIVER may name a Vulkan driver's manifest for the API tests; the passes are tested on the system's.
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
INSTALL = $(SUDO) apt-get update && $(SUDO) apt-get install -y --no-install-recommends
BUILD = cargo build --release
FOLDER = release
IGNORED = $(if $(DPM3D_DATA),--include-ignored)
TARGET = $(abspath $(or $(CARGO_TARGET_DIR),target))
DPM3D = $(TARGET)/$(FOLDER)/dpm3d
VENV = $(TARGET)/python
PYTHON = PYTHONPATH=$(CURDIR)/python $(VENV)/bin/python
DRIVER = $(if $(API_DRIVER),VK_DRIVER_FILES=$(API_DRIVER))
# The slowest tests would take CI past its time. `make test SKIPPED=` runs them too.
SKIPPED = a_handed_part a_hexagonal_part a_flat_sheet scarce_labels the_slice_gives

.PHONY: test test-build lint lint-rust lint-rest demo bundle adapter python-tools

test: test-build python-tools
	@command -v ffmpeg >/dev/null || { echo "The video tests need FFmpeg. Installing it."; $(INSTALL) ffmpeg; }
	cargo test --locked --workspace --lib -- $(IGNORED)
	$(DRIVER) cargo test --locked --workspace --test api -- $(IGNORED) $(addprefix --skip=,$(SKIPPED))
	cargo test --locked --workspace --doc
	$(DRIVER) $(PYTHON) -m pytest -q
	$(PYTHON) -m mypy.stubtest --mypy-config-file pyproject.toml dpm3d

test-build: FOLDER = debug
test-build: BUILD = cargo build --workspace --lib --tests
test-build: adapter
	install $(TARGET)/debug/lib_native.$(if $(filter Darwin,$(shell uname)),dylib,so) python/dpm3d/_native.abi3.so

lint: lint-rust lint-rest

lint-rust:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

# It does not wait for Cargo's usual folder, so it can run while the tests are built.
lint-rest: python-tools
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	cargo clippy --locked --target-dir $(TARGET)/minimal --no-default-features -- -D warnings

python-tools: $(VENV)/requirements-dev.txt

$(VENV)/requirements-dev.txt: python/requirements-dev.txt
	python3 -m venv $(VENV) || { $(INSTALL) python3-venv && python3 -m venv $(VENV); }
	$(VENV)/bin/pip install --quiet --no-compile --disable-pip-version-check -r $<
	cp $< $@

# make demo [IMAGE=photo.jpg] [MODEL=car_final.mat]
demo: adapter
	$(DPM3D) detect "$${IMAGE:-assets/sample.jpg}" $(if $(MODEL),--model "$$MODEL") --draw out
	@echo "The annotated picture is in out/."

# For a GPU machine without Rust: copy the repository with bundle/, and run bundle/check in its root.
bundle:
	mkdir -p bundle
	cargo test --release --locked --no-run --lib --test api 2>&1 | sed -n 's|.*(\(.*/deps/\([a-z0-9]*\)-.*\))$$|\1 \2|p' \
	    | while read -r file name; do strip -o "bundle/test-$$name" "$$file"; done
	strip -o bundle/dpm3d target/release/dpm3d
	printf '%s\n' '#!/bin/sh -ex' 'export DPM3D_BINARY="$$PWD/bundle/dpm3d"' 'bundle/dpm3d devices' \
	    'bundle/dpm3d bench --runs 100 "$$@"' bundle/test-dpm3d bundle/test-api > bundle/check
	chmod +x bundle/check

adapter:
	$(BUILD) --locked
	@$(DPM3D) devices || { \
	    echo "No adapter was found. Installing Mesa's software Vulkan driver."; \
	    $(INSTALL) mesa-vulkan-drivers libvulkan1 && $(DPM3D) devices; }
