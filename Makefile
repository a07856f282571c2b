# Tests run optimised, with overflow checks in this crate. Those on reference data run where DPM3D_DATA names it.
CHECKED = --config 'profile.release.package.dpm3d.overflow-checks=true'
DPM3D = cargo run --release --locked --quiet --

.PHONY: test lint demo adapter

test: adapter
	cargo test --release --locked $(CHECKED) -- $(if $(DPM3D_DATA),--include-ignored)

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings

# make demo IMAGE=photo.jpg [MODEL=car_final.mat]
demo: adapter
	@test -n "$$IMAGE" || { echo "usage: make demo IMAGE=photo.jpg [MODEL=car_final.mat]" >&2; exit 2; }
	$(DPM3D) detect "$$IMAGE" $(if $(MODEL),--model "$$MODEL") --draw out

adapter:
	cargo build --release --locked
	@$(DPM3D) devices || { \
	    echo "No adapter was found. Installing Mesa's software Vulkan driver."; \
	    sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	    $$sudo apt-get update && $$sudo apt-get install -y --no-install-recommends mesa-vulkan-drivers libvulkan1 \
	    && $(DPM3D) devices; }
