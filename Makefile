# Short names for CMake, CTest and scripts/. Each target installs the Debian packages that it needs.
# docs/development.md describes them all.

JOBS ?= $(shell nproc)
WERROR ?= OFF

BUILD_PACKAGES = cmake ninja-build gcc g++ libc6-dev libxxhash-dev libedit2 libssl-dev libevent-dev \
  libjansson-dev
APP_PACKAGES = lua5.4 lua-penlight lua-dkjson lua-check lua-markdown lua-cjson lua-lpeg
TEST_PACKAGES = $(BUILD_PACKAGES) $(APP_PACKAGES) libcmocka-dev libcapstone-dev liblua5.4-dev \
  pkgconf python3 openssl haproxy lcov locales gdb valgrind libffi8 zlib1g-dev libsqlite3-dev
MODEL_PACKAGES = relacy-dev
BENCH_PACKAGES = $(APP_PACKAGES) liblua5.4-dev luajit libluajit-5.1-dev lua-busted pkgconf python3 \
  time nodejs lua-luassert lua-yaml wrk
LINT_PACKAGES = clang-19 clang-format-19 clang-tidy-19 shellcheck mypy
LIBFUZZER_PACKAGES = clang-19 libclang-rt-19-dev llvm-19
ARM64_PACKAGES = g++-aarch64-linux-gnu qemu-user
ARM64_LIBRARIES = libcmocka0 libcmocka-dev libcapstone4 libcapstone-dev libffi8 libssl3 libssl-dev \
  zlib1g libevent-dev $(foreach part,core extra openssl pthreads,libevent-$(part)-2.1-7) \
  libjansson4 libjansson-dev
MUSL_PACKAGES = musl-tools musl-dev
PACKAGE_PACKAGES = dpkg-dev file
PACKAGE_TEST_PACKAGES = $(PACKAGE_PACKAGES) git lintian man-db
HOST_PACKAGES = curl lighttpd lighttpd-modules-lua gringo prosody lua-busted luarocks \
  strace lua-filesystem lua-socket lua-luv lua-cqueues lua-sql-sqlite3

COMMA = ,
NEED = @scripts/need_packages.sh
RELEASE = -DCMAKE_BUILD_TYPE=Release -DAPOLUNE_LTO=ON -DAPOLUNE_WERROR=$(WERROR)
CHECKED = -DCMAKE_BUILD_TYPE=Debug -DAPOLUNE_WERROR=ON
ONLY_5_4 = -DAPOLUNE_LUA_5_5=OFF
OWN_TESTS_OF_5_5 = -DAPOLUNE_REPEAT_TESTS=OFF
CLANG = -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19
ASAN = $(CHECKED) $(OWN_TESTS_OF_5_5) -DAPOLUNE_SANITIZE=address,undefined
TSAN = $(CHECKED) $(ONLY_5_4) -DAPOLUNE_SANITIZE=thread
MUSL = $(RELEASE) --toolchain $(CURDIR)/cmake/musl.cmake \
  -DCMAKE_FIND_ROOT_PATH=$(CURDIR)/build/musl/root
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error --test-dir
ORDINARY_TESTS = --label-exclude 'hosts|package'

# $(call build,FOLDER,CMAKE ARGUMENTS)
build = cmake -S . -B $1 -G Ninja --log-level=WARNING $2 && cmake --build $1 --parallel $(JOBS)

.NOTPARALLEL:
.PHONY: all arm64 musl test-musl run test test-programs test-remote test-hosts test-package test-clang test-asan \
  test-tsan test-arm64 lint conformance fuzz fuzz-readers soak soak-tsan soak-asan coverage bench \
  package clean

all:
	$(NEED) $(BUILD_PACKAGES)
	$(call build,build,$(RELEASE) -DAPOLUNE_TESTS=OFF)

# Cross-compiled. The compile server needs other libraries than libc, which are unpacked beside it.
arm64:
	$(NEED) $(BUILD_PACKAGES) $(ARM64_PACKAGES)
	scripts/unpack_packages.sh arm64 build/arm64/packages $(ARM64_LIBRARIES)
	$(call build,build/arm64,$(RELEASE) -DAPOLUNE_TESTS=OFF --toolchain $(CURDIR)/cmake/arm64.cmake \
	  -DCMAKE_PREFIX_PATH=$(CURDIR)/build/arm64/packages/usr)

musl:
	$(NEED) $(BUILD_PACKAGES) $(MUSL_PACKAGES)
	scripts/prepare_musl.sh build/musl/root
	$(call build,build/musl,$(MUSL) -DAPOLUNE_TESTS=OFF -DAPOLUNE_LUA_5_5=ON)

run: all
	$(NEED) lua5.4 lua-check lua-penlight
	@scripts/demonstrate.sh build

test-programs:
	$(NEED) $(TEST_PACKAGES) $(MODEL_PACKAGES)
	$(call build,build,$(RELEASE) -DAPOLUNE_TESTS=ON -DAPOLUNE_MEMORY_MODELS=ON)

test: test-programs
	$(CTEST) build $(ORDINARY_TESTS)

test-remote: test-programs
	python3 -B tests/remote/suite.py --jobs $(JOBS)
	APOLUNE_LUA_VERSION=5.5 python3 -B tests/remote/suite.py --jobs $(JOBS) --modes eager,deopt \
	  --only '/(lua55|cases|language)/'

test-hosts: test-programs
	$(NEED) $(HOST_PACKAGES)
	$(CTEST) build --label-regex hosts

test-package: test-programs
	$(NEED) $(PACKAGE_TEST_PACKAGES)
	$(CTEST) build --label-regex package

# This and the next two stages leave out the tests of our own tools, and the remote suite, which
# runs the same tests again.
test-clang:
	$(NEED) $(TEST_PACKAGES) clang-19
	$(call build,build-clang,-DCMAKE_BUILD_TYPE=Release -DAPOLUNE_WERROR=ON $(CLANG) $(OWN_TESTS_OF_5_5))
	$(CTEST) build-clang --label-regex '^(off|on|eager|deopt)$$' $(ORDINARY_TESTS) \
	  --exclude-regex '^(fuzz/runner|project/|remote/suite)'

# Each mode that is left out forces a part of what another does.
# setarch -R: gcc 12's sanitizers cannot start under the wider address randomisation of new kernels.
test-asan:
	$(NEED) $(TEST_PACKAGES)
	$(call build,build-asan,$(ASAN))
	setarch -R $(CTEST) build-asan $(ORDINARY_TESTS) \
	  --exclude-regex '\.(gc|deopt|lifetime)$$|^(fuzz/runner|remote/suite)'

# Test programs start threads of their own, and the mode "on" starts the compile thread. Only the
# programs about threads are worth running with the JIT off too, and some folders start none.
test-tsan:
	$(NEED) $(TEST_PACKAGES)
	$(call build,build-tsan,$(TSAN))
	setarch -R $(CTEST) build-tsan --label-regex '^(program|on)$$' $(ORDINARY_TESTS) \
	  --exclude-regex '\.(off|forget)$$|fuzz/runner|heap/t|/ir/|language/overflow|remote/suite'
	setarch -R $(CTEST) build-tsan --label-regex program --tests-regex '^(faults/s|share/[^m]|threads/).*\.off$$'

# These modes compile at once, on the calling thread. qemu-user makes the tests that are left out
# too slow. Those in tests/cross pair this build with the one for this machine.
test-arm64: test-programs
	$(NEED) $(ARM64_PACKAGES)
	scripts/unpack_packages.sh arm64 build-arm64/packages $(ARM64_LIBRARIES)
	$(call build,build-arm64,$(CHECKED) $(OWN_TESTS_OF_5_5) --toolchain $(CURDIR)/cmake/arm64.cmake \
	  -DCMAKE_PREFIX_PATH=$(CURDIR)/build-arm64/packages/usr -DAPOLUNE_NATIVE_BUILD=$(CURDIR)/build)
	$(CTEST) build-arm64 $(ORDINARY_TESTS) --exclude-regex '(faults|soak)/' \
	  --tests-regex '\.(eager|deopt)$$|^(archive/warm|cross/|jit/ir/|released/)'

# Of the test programs, only those that lean on the C library are built.
MUSL_PROGRAMS = $(patsubst tests/%_test.c,%,$(wildcard tests/musl/*_test.c tests/threads/*_test.c)) \
  api/allocator api/auxiliary api/jit/code_space api/jit/process api/threads api/time_limit \
  lib/local_time lib/number_text share/waiting soak/threads
test-musl:
	$(NEED) $(TEST_PACKAGES) $(MUSL_PACKAGES)
	scripts/prepare_musl.sh build/musl/root cmocka
	$(call build,build/musl,$(MUSL) -DAPOLUNE_TESTS=ON $(ONLY_5_4)) --target apolune apolune-static \
	  apolune-archive apolune-luac apolune_shared apolune_static test_modules $(subst /,_,$(MUSL_PROGRAMS:=_test))
	$(CTEST) build/musl --tests-regex '^($(subst $() ,|,$(strip $(MUSL_PROGRAMS))))\.eager$$' -L program
	$(CTEST) build/musl --tests-regex '\.(on|eager)$$' -L 'script|case|archive|bundle|command|musl|released'

lint:
	$(NEED) $(TEST_PACKAGES) $(MODEL_PACKAGES) $(ARM64_PACKAGES) $(MUSL_PACKAGES) $(LINT_PACKAGES)
	cmake -S . -B build-lint -G Ninja --log-level=WARNING $(CHECKED) -DAPOLUNE_MEMORY_MODELS=ON \
	  $(ONLY_5_4)
	scripts/lint.sh build-lint $(JOBS)

conformance: all
	$(if $(SUITE),,$(error SUITE must name the testes folder of Lua 5.4.8 or 5.5.0))
	scripts/conformance.sh build/apolune "$(SUITE)"

SEED ?= 1
COUNT ?= 100000
fuzz: all
	$(NEED) lua5.4
	share=$$(($(COUNT) / $(JOBS))); seq $(SEED) $$share $$(($(SEED) + share * $(JOBS) - 1)) | \
	  xargs -P $(JOBS) -I{} tests/fuzz/run.lua first={} count=$$share

DURATION ?= 60
fuzz-readers:
	$(NEED) $(TEST_PACKAGES) $(LIBFUZZER_PACKAGES)
	$(call build,build-readers,$(CHECKED) $(CLANG) \
	  -DAPOLUNE_SANITIZE=address$(COMMA)undefined$(COMMA)fuzzer-no-link) --target fuzzers
	tests/readers/fuzz.sh build-readers $(DURATION) $(JOBS) $(ONLY)

soak: test-programs
	build/tests/soak_threads_test $(DURATION) $(SEED)

soak-tsan:
	$(NEED) $(TEST_PACKAGES)
	$(call build,build-tsan,$(TSAN)) --target soak_threads_test
	TSAN_OPTIONS=halt_on_error=1 setarch -R build-tsan/tests/soak_threads_test $(DURATION) $(SEED)

soak-asan:
	$(NEED) $(TEST_PACKAGES)
	$(call build,build-asan,$(ASAN)) --target soak_threads_test
	setarch -R build-asan/tests/soak_threads_test $(DURATION) $(SEED)

# The drop-in tests check that our libraries export and need nothing else, such as gcov's code.
# Generated programs do not count, since they change.
coverage:
	$(NEED) $(TEST_PACKAGES) gcovr
	$(call build,build-coverage,$(CHECKED) -DCMAKE_C_FLAGS='--coverage -fprofile-update=atomic' \
	  -DCMAKE_EXE_LINKER_FLAGS=--coverage)
	find build-coverage -name '*.gcda' -delete
	$(CTEST) build-coverage --label-exclude 'hosts|package|drop_in|fuzz'
	gcovr -j $(JOBS) --filter src/ --txt --print-summary --fail-under-line 90 build-coverage

bench: all
	$(NEED) $(BENCH_PACKAGES)
	bench/run.py --build build $(if $(AWFY),--awfy "$(AWFY)") $(if $(ROUNDS),--rounds $(ROUNDS)) \
	  $(if $(PROGRAMS),--programs "$(PROGRAMS)") $(if $(LUA55),--lua55 "$(LUA55)") \
	  $(if $(PAGE),--page "$(PAGE)") $(ONLY)
	$(if $(ONLY),,bench/archive.py --build build $(if $(PAGE),--page "$(PAGE)"))

package: all
	$(NEED) $(PACKAGE_PACKAGES)
	cmake --build build --target package package_source

clean:
	rm -rf build build-*/
