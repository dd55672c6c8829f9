# Each target installs what it lacks (scripts/setup), then hands over to CMake or to a script.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 60
CMAKE_GENERATOR ?= $(if $(shell command -v ninja),Ninja,Unix Makefiles)
export BUILD JOBS CMAKE_GENERATOR

# $(call compile,FOLDER,OPTIONS)
configure = cmake -S . -B $(1) --log-level=WARNING $(CMAKE_FLAGS) $(2)
compile = $(configure) && MAKEFLAGS=--no-print-directory cmake --build $(1) --parallel $(JOBS)

.PHONY: all standin tests demo test test-packages lint fuzz gpu-bundle bench install deb tarball wheel vscode clean
.NOTPARALLEL:

all:
	@scripts/setup build
	@$(call compile,$(BUILD))

standin:
	@scripts/setup build
	@$(call compile,$(BUILD),-DWARPSPY_STANDIN=ON)

tests:
	@scripts/setup test
	@$(call compile,$(BUILD),-DWARPSPY_TESTS=ON)

demo: standin
	@scripts/demo

test: tests
	@scripts/test $(BUILD)

lint: tests
	@scripts/setup lint
	@scripts/lint

test-packages: standin deb tarball wheel
	@scripts/setup packaging
	@$(call compile,$(BUILD)/portable,-DWARPSPY_STANDIN=ON)
	@$(call compile,$(BUILD)/aarch64,-DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake -DWARPSPY_STANDIN=ON \
		-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1)
	@bats tests/packaging/packages.bats

fuzz:
	@scripts/setup fuzz
	@$(call compile,$(BUILD)/fuzz,-DCMAKE_C_COMPILER=clang -DWARPSPY_FUZZ=ON) --target fuzzers
	@tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS)

gpu-bundle:
	@scripts/setup bundle
	@$(call compile,$(BUILD))
	@scripts/gpu-bundle

bench: gpu-bundle
	@$(BUILD)/gpu-bundle/run bench

install: all
	@cmake --install $(BUILD) --prefix "$(PREFIX)"

deb: all
	@scripts/setup deb
	@cd $(BUILD) && cpack -G DEB
	@ls $(BUILD)/warpspy_*.deb

tarball:
	@scripts/setup tarball
	@$(call compile,$(BUILD)/portable,-DCMAKE_TOOLCHAIN_FILE=cmake/portable.cmake)
	@packaging/tarball $(BUILD)/portable $(BUILD)

wheel: tarball
	@scripts/setup wheel
	@packaging/wheel/pack $(BUILD)/portable $(BUILD)

vscode:
	@scripts/setup build
	@editors/vscode/package-extension $(BUILD)

clean:
	rm -rf $(BUILD)
