# docs/development.md describes these targets. Each installs the system packages that it lacks.
platform := $(shell uname -sm | tr 'A-Z ' 'a-z-' | sed s/arm64/aarch64/)
jni_library := libchsink_jni.$(if $(filter darwin-%,$(platform)),dylib,so)
export MAVEN_OPTS += -Djansi.noreset=true
mvn := mvn --batch-mode --no-transfer-progress --file flink/pom.xml
ctest := tools/with-clickhouse ctest --output-on-failure --no-tests=error --parallel 3 --test-dir
# TSan cannot start where the kernel randomizes addresses widely.
fixed_addresses := $(if $(filter linux-%,$(platform)),setarch -R)

comma := ,
# $(call configure,DIRECTORY,OPTIONS)
configure = cmake -S . -B build/$(1) -G Ninja --log-level=WARNING $(2) >/dev/null
checked := -DCHSINK_TESTS=ON -DCHSINK_WERROR=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1
shipped := -DCHSINK_JNI=ON -DCHSINK_STATIC_CODECS=ON

.NOTPARALLEL:
.PHONY: help demo native configure-arm64 native-arm64 install-jars dist build-c-tests \
	build-tsan-tests build-arm64-tests build-fuzzers test test-c test-java test-python test-oldest \
	test-arm64 test-dist examples lint lint-java format bench fuzz chaos matrix clean

help:
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1:/p' Makefile | awk -F: '{ printf "make %-13s %s\n", $$1, $$2 }'

demo: install-jars ## Write a few million rows from a Flink job into a real ClickHouse
	@tools/with-clickhouse tools/demo

native: ## Build the C library, the command and the jars' library for this machine
	@tools/need c java
	@$(call configure,release,$(shipped))
	cmake --build build/release
	@mkdir -p build/jni/$(platform)
	@cp build/release/jni/$(jni_library) build/jni/$(platform)/

configure-arm64:
	@tools/need c java cross
	@sysroot=$$(tools/arm64-sysroot) && $(call configure,arm64,$(shipped) -DCHSINK_TESTS=ON \
		-DCHSINK_WERROR=ON --toolchain $(CURDIR)/cmake/aarch64.cmake -DCMAKE_SYSROOT="$$sysroot")

native-arm64: configure-arm64
	cmake --build build/arm64 --target chsink_jni
	@mkdir -p build/jni/linux-aarch64
	@cp build/arm64/jni/libchsink_jni.so build/jni/linux-aarch64/

install-jars: native ## Put the jars, with sources and Javadoc, into the local Maven repository
	$(mvn) --quiet install -Prelease -Dmaven.test.skip

dist: $(if $(filter linux-x86_64,$(platform)),native-arm64) install-jars ## Fill dist/ with the jars, the command and the C library
	tools/package $(platform)

# The Java tests mostly wait, so the C tests compile meanwhile. `test-c` reports any build error.
test: native ## Run the tests, against CLICKHOUSE_URL or a fresh server
	@tools/need test
	nice -n 15 $(MAKE) build-c-tests build-tsan-tests >/dev/null 2>&1 & \
		$(MAKE) --assume-old=native test-python test-java; status=$$?; wait; exit $$status
	$(MAKE) test-c

build-c-tests:
	@tools/need c java test
	@$(call configure,asan,$(checked) -DCHSINK_SANITIZE='address$(comma)undefined')
	cmake --build build/asan

build-tsan-tests:
	@tools/need c java test
	@$(call configure,tsan,$(checked) -DCHSINK_SANITIZE=thread)
	cmake --build build/tsan --target sink_tests

build-arm64-tests: configure-arm64
	@tools/need test
	cmake --build build/arm64

test-c: build-c-tests build-tsan-tests
	$(ctest) build/asan
	$(fixed_addresses) $(ctest) build/tsan --label-regex '^sink$$'

test-oldest: build-c-tests ## Run a few C tests on the oldest supported ClickHouse
	$(subst with-clickhouse,with-clickhouse --release 24.8,$(ctest)) build/asan \
		--tests-regex '^(bad_rows|changelog|composite|release|scalar)_test$$'

test-python: native
	tools/with-clickhouse tools/python 'pyarrow>=18' -m unittest discover -s tests/pyarrow -p '*_test.py'

test-java: native
	@tools/need test
	tools/with-clickhouse $(mvn) test

test-arm64: build-arm64-tests ## Run the C tests for aarch64 under qemu
	$(ctest) build/arm64 --label-exclude 'cli|cluster'

test-dist: dist ## Check what the packages export and what they need of the system
	tools/check-dist

examples: dist ## Build the examples outside the checkout, and run them
	tools/with-clickhouse tools/check-examples

lint: native lint-java ## Check the format and the warnings of all code
	@tools/need test lint
	@$(call configure,lint,$(checked))
	tools/lint

lint-java:
	@tools/need java
	$(mvn) --quiet --non-recursive spotless:check
	$(mvn) --quiet test-compile

format: native ## Format all code and generate docs/options.md
	@tools/need lint
	tools/lint --fix
	$(mvn) --quiet --non-recursive spotless:apply

bench: native ## Measure the speed; `bench/run --help` says what ARGS can hold
	$(mvn) --quiet compile --projects chsink-flink-2.0
	cmake --build build/release --target c_api_benchmark
	bench/run $(ARGS)

FUZZ_SECONDS ?= 20
fuzz: build-fuzzers ## Run each fuzzer for FUZZ_SECONDS
	tools/fuzz $(FUZZ_SECONDS)

build-fuzzers:
	@tools/need c fuzz
	@$(call configure,fuzz,-DCMAKE_C_COMPILER=clang -DCHSINK_FUZZ=ON \
		-DCMAKE_BUILD_TYPE=RelWithDebInfo -DCHSINK_SANITIZE='address$(comma)undefined')
	cmake --build build/fuzz --target fuzzers

chaos: native ## Inject faults, and count the rows lost and duplicated
	tools/chaos $(ARGS)

matrix: install-jars build-c-tests ## Test on other versions of Flink, ClickHouse and Java; see tools/matrix --help
	tools/matrix $(ARGS)

clean:
	rm -rf build dist flink/target flink/*/target
