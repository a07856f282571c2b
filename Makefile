# Tests on reference data run where DPM3D_DATA names it.
# API_DRIVER may name a Vulkan driver's manifest for the API tests; the passes are tested on the system's.
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
INSTALL = $(SUDO) apt-get update && $(SUDO) apt-get install -y --no-install-recommends
BUILD = cargo build --release
FOLDER = release
# Lint checks the examples and benchmarks, so they are not built here.
TESTS = --lib --test api
IGNORED = $(if $(DPM3D_DATA),--include-ignored)
DPM3D = $(or $(CARGO_TARGET_DIR),target)/$(FOLDER)/dpm3d

.PHONY: test lint demo bundle adapter

test: FOLDER = debug
test: BUILD = cargo test --no-run $(TESTS)
test: adapter
	@command -v ffmpeg >/dev/null || { echo "The video tests need FFmpeg. Installing it."; $(INSTALL) ffmpeg; }
	cargo test --locked --lib -- $(IGNORED)
	$(if $(API_DRIVER),VK_DRIVER_FILES=$(API_DRIVER)) cargo test --locked --test api -- $(IGNORED)
	cargo test --locked --doc

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings

# make demo [IMAGE=photo.jpg] [MODEL=car_final.mat]
demo: adapter
	$(DPM3D) detect "$${IMAGE:-assets/sample.jpg}" $(if $(MODEL),--model "$$MODEL") --draw out
	@echo "The annotated picture is in out/."

# For a GPU machine without Rust: copy the repository with bundle/, and run bundle/check in its root.
bundle:
	mkdir -p bundle
	cargo test --release --locked --no-run $(TESTS) 2>&1 | sed -n 's|.*(\(.*/deps/\([a-z0-9]*\)-.*\))$$|\1 \2|p' \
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
