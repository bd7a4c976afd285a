# A thin layer over Meson. Plain `make` installs nothing; the other targets install what they lack.

PREFIX ?= /usr/local
PROGRAM ?= build/hotlap

VENV := build/venv/bin
C_FILES = $(shell find src tests -name '*.[ch]' -not -path 'tests/data/*')
CHECKED := -Dunit_tests=enabled -Dwerror=true -Db_lto=false -Ddebug=true
PYTEST := $(VENV)/pytest -q -n auto --dist loadgroup

# Configures build/$(1) with the options $(2) and the variables $(3), unless that is done, and
# builds it, or its target $(4).
define build
	@test -f build/$(1)/build.ninja || $(3) meson setup build/$(1) $(2) >/dev/null || \
		{ echo 'Cannot configure the build. `make deps` installs what it needs.'; \
		  grep -s ERROR build/$(1)/meson-logs/meson-log.txt; exit 1; }
	@ninja -C build/$(1) $(4)
endef

.PHONY: all release install uninstall package dist dist-check fuzz ports deps demo test-deps unit-tests test test-sanitized test-sanitized-quick lint format bench clean
.NOTPARALLEL:

all:
	$(call build,release,,,hotlap)
	@cmp -s build/release/hotlap build/hotlap || \
		{ cp build/release/hotlap build/hotlap.new && mv build/hotlap.new build/hotlap; }

# hotlap, optimised by its own `pgo auto`.
release: all
	tools/release.sh build/release/hotlap build/pgo
	cp build/pgo/results/optimised/hotlap build/hotlap.new && mv build/hotlap.new build/hotlap

# These take the program as the last `make` or `make release` left it.
build/hotlap:
	@$(MAKE) all

install: $(PROGRAM)
	tools/install.sh "$(PROGRAM)" "$(DESTDIR)$(PREFIX)"

uninstall:
	tools/install.sh --remove "$(DESTDIR)$(PREFIX)"

package: $(PROGRAM)
	@tools/package.sh "$(PROGRAM)" build

# Tarballs and wheels for other machines. These two take ARCHES and DIST_TOOLS.
dist:
	@tools/install-deps.sh build dist
	tools/dist/build.sh $(ARCHES)

dist-check:
	@tools/install-deps.sh dist
	tools/dist/check.sh $(or $(ARCHES),x86_64 aarch64 source)

deps:
	@tools/install-deps.sh build

demo: deps all
	build/hotlap show examples/nsight-samples.sqlite
	@echo
	build/hotlap show examples/training-steps.json.zst
	@echo
	build/hotlap show examples/go-build.perf.zst
	@echo
	build/hotlap flame examples/go-build.perf.zst -o build/flame.svg
	build/hotlap report -q examples/training-steps.json.zst -o build/report.html
	@echo "Open build/report.html and build/flame.svg in a browser."

# That release of actionlint builds with Debian 12's Go, which is 1.19.
test-deps:
	@tools/install-deps.sh build test slurm
	@cmp -s requirements-dev.txt build/venv/installed || { \
		echo "Installing requirements-dev.txt into build/venv" && python3 -m venv build/venv && \
		$(VENV)/pip install -q --disable-pip-version-check -r requirements-dev.txt && \
		cp requirements-dev.txt build/venv/installed; }
	@test -x $(VENV)/actionlint || \
		GOBIN="$(abspath $(VENV))" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.7 || \
		echo "Cannot build actionlint, so its tests will be skipped."

node_modules: package-lock.json
	npm ci --no-audit --no-fund
	@touch $@

unit-tests: test-deps all
	@meson configure build/release -Dunit_tests=enabled >/dev/null
	$(call build,release)

test: unit-tests
	@$(MAKE) -s node_modules
	meson test -C build/release --print-errorlogs
	$(PYTEST)

# These builds also stand in for other systems: the first uses zlib, and the second has no SSE2.
# ThreadSanitizer cannot start under the wider address randomisation of recent kernels.
SANITIZE_MEMORY := -Db_sanitize=address,undefined -Dc_args=-fno-sanitize-recover=all
SANITIZE_THREADS := -Db_sanitize=thread -Dc_args=-U__SSE2__ -Dunit_tests=disabled
test-sanitized: test-deps
	$(call build,asan,$(CHECKED) -Doptimization=1 -Disal=disabled $(SANITIZE_MEMORY))
	meson test -C build/asan --print-errorlogs
	HOTLAP=build/asan/hotlap $(PYTEST) -m 'not browser and not outside and not native'
	$(call build,tsan,$(CHECKED) -Doptimization=1 $(SANITIZE_THREADS))
	HOTLAP=build/tsan/hotlap setarch -R $(PYTEST) -m threaded

# The part of that which fits in CI: the threaded readers, and every file cut short.
test-sanitized-quick: test-deps
	$(call build,asan-quick,-Dwerror=true -Db_lto=false -Doptimization=0 -Disal=disabled $(SANITIZE_MEMORY),,hotlap)
	HOTLAP=build/asan-quick/hotlap HOTLAP_CUTS=2 $(PYTEST) -k '(threaded or a_cut_file) and not every_event' -m 'not outside'

# clang-tidy gets one file at a time, since its check of va_list carries state from file to file.
lint: unit-tests
	@tools/install-deps.sh lint
	@$(MAKE) -s node_modules
	clang-format --dry-run -Werror $(C_FILES) bench/*/*.cpp
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P "$$(nproc)" -n 1 clang-tidy -p build/release --quiet
	$(VENV)/python tools/check_layers.py
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy
	npm run -s lint
	shellcheck tools/*.sh tools/dist/*.sh .ci/run

format: test-deps
	clang-format -i $(C_FILES) bench/*/*.cpp
	$(VENV)/ruff format

FUZZED := -Dfuzzer=true -Db_lto=false -Db_lundef=false -Ddebug=true -Doptimization=1 \
	-Db_sanitize=address,undefined -Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all'
fuzz: test-deps all
	$(call build,fuzz,$(FUZZED),CC=clang-19)
	HOTLAP_KEEP_INPUTS=build/fuzzing/from-tests $(PYTEST) -m 'not browser and not outside'
	python3 tools/fuzz.py $(FUZZ)

ports: test-deps
	@tools/install-deps.sh ports
	tools/ports.sh $(PORTS)

bench: test-deps all
	@tools/install-deps.sh bench
	@$(MAKE) -s node_modules
	$(VENV)/python bench/run.py $(SUITES)

clean:
	rm -rf build
