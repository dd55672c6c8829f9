#!/usr/bin/env bats
# Finding the CUDA toolkit, however its nvcc is installed.

load common

# Leaves ./bin/nvcc, which has no toolkit beside it.
fake_nvcc() {
    mkdir bin
    printf '%s\n' '#!/bin/sh' "$@" >bin/nvcc
    chmod +x bin/nvcc
}

wrap_nvcc() {
    local real
    real=$(PATH=$PATH:/usr/local/cuda/bin command -v nvcc) || skip "needs nvcc"
    fake_nvcc "exec '$real' \"\$@\""
}

@test "the examples build with an nvcc that is a wrapper script" {
    wrap_nvcc
    MAKEFLAGS='' make --silent --directory "$SOURCE_ROOT/examples" NVCC="$PWD/bin/nvcc" \
        OUT="$PWD/out" "$PWD"/out/{driver_api,grid_barrier}
    [[ -x out/driver_api && -x out/grid_barrier ]]
}

@test "so does the example that the tests compile" {
    wrap_nvcc
    cmake -S "$SOURCE_ROOT" -B build -DWARPSPY_TESTS=ON -DNVCC="$PWD/bin/nvcc"
    MAKEFLAGS='' cmake --build build --target driver_api_example
}

@test "a toolkit that names no folders is in the system's" {
    fake_nvcc 'echo "#\$ INCLUDES=" >&2'
    run -0 "$SOURCE_ROOT/scripts/toolkit-folder" include bin/nvcc
    [[ $output == /usr/include ]]
}

@test "an nvcc that fails is quoted" {
    fake_nvcc 'echo "no host compiler" >&2' 'exit 1'
    run -1 "$SOURCE_ROOT/scripts/toolkit-folder" lib bin/nvcc
    [[ $output == *"bin/nvcc"*"no host compiler" ]]
}
