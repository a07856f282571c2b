# Tests run optimised, with overflow checks in this crate. Those on reference data run where DPM3D_DATA names it.
# API_DRIVER may name a Vulkan driver's manifest for the API tests; the passes are tested on the system's.
CHECKED = --config 'profile.release.package.dpm3d.overflow-checks=true'
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
INSTALL = $(SUDO) apt-get update && $(SUDO) apt-get install -y --no-install-recommends
BUILD = cargo build
PROFILE =
# Lint checks the examples and benchmarks, so they are not built here.
TESTS = --lib --test api
IGNORED = $(if $(DPM3D_DATA),--include-ignored)
DPM3D = $(or $(CARGO_TARGET_DIR),target)/release/dpm3d

.PHONY: test lint demo bundle adapter

test: PROFILE = $(CHECKED)
test: BUILD = cargo test --no-run $(TESTS)
test: adapter
	@command -v ffmpeg >/dev/null || { echo "The video tests need FFmpeg. Installing it."; $(INSTALL) ffmpeg; }
	cargo test --release --locked $(PROFILE) --lib -- $(IGNORED)
	$(if $(API_DRIVER),VK_DRIVER_FILES=$(API_DRIVER)) cargo test --release --locked $(PROFILE) --test api -- $(IGNORED)
	cargo test --release --locked $(PROFILE) --doc

lint:
	cargo fmt --check
	cargo clippy --release --locked --all-targets -- -D warnings
	cargo clippy --release --locked --no-default-features -- -D warnings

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
	$(BUILD) --release --locked $(PROFILE)
	@$(DPM3D) devices || { \
	    echo "No adapter was found. Installing Mesa's software Vulkan driver."; \
	    $(INSTALL) mesa-vulkan-drivers libvulkan1 && $(DPM3D) devices; }
