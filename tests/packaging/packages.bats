#!/usr/bin/env bats
# Each way to install, tried outside the checkout. `make test-packages` builds them first.

load common

oldest_glibc=2.28
wheel_tools=$SOURCE_ROOT/.deps/wheel/bin

# works_from PREFIX
works_from() {
    use_standin
    job_start job 6 "$1/bin/warpspy" run -- "$STANDIN/standin_target"
    grep -q -F "$PWD/" <(grep libwarpspy.so "/proc/$(job_pid job)/maps")
    dumps_warps 6 "$1/bin/warpspy" dump
    job_finish job
}

has_manuals() {
    [[ -s $1/share/man/man1/warpspy.1 || -s $1/share/man/man1/warpspy.1.gz ]]
    [[ -s $1/share/bash-completion/completions/warpspy ]]
    [[ $(find "$1/share/zsh" -name _warpspy) ]]
    [[ -s $1/share/doc/warpspy/docs/install.md ]]
    [[ -d $1/share/doc/warpspy/licenses/json-c ]]
}

use_fetched_headers() {
    [[ ! -d $SOURCE_ROOT/.deps/include ]] || export CUDA_DEBUGGER_INCLUDE=$SOURCE_ROOT/.deps/include
}

# unpack FOLDER
unpack() {
    mkdir -p "$1"
    tar -x -f "$BUILD_ROOT"/warpspy-*-linux-x86_64.tar.gz -C "$1" --strip-components 1
}

# works_in_bare_image INSTALLER: `INSTALLER FOLDER` leaves a tree there.
works_in_bare_image() {
    need_namespaces
    umask 022
    image_create image "$BUILD_ROOT/portable/tests/standin"
    "$1" image/opt
    mkdir image/lib64
    cp -L "$SOURCE_ROOT"/.deps/portable/*/sysroot/lib64/{ld-linux*,lib{c,m,dl,rt,pthread}}.so.? \
        image/lib64
    mkdir -m 1777 tmp
    local contained=("$CONTAIN" "$PWD/image" 48213 "$PWD/tmp:/tmp" "$IMAGE_DRIVER" --)
    local cli=("${contained[@]}" /opt/bin/warpspy)
    run -0 "${contained[@]}" /lib64/libc.so.6
    [[ $output == *"version $oldest_glibc"* ]]
    run -0 "${cli[@]}" doctor
    job_start job 6 "${cli[@]}" run -- /standin/standin_target
    dumps_warps 6 "${cli[@]}" dump
    run -0 "${cli[@]}" break 'scale<int>' --json # for which the agent needs libelf and the demangler
    job_do job release "launch _Z5scaleIiEvPT_"
    run -0 "${cli[@]}" wait --timeout 60 --json
    holds '.reason == "breakpoint"'
    run -0 "${cli[@]}" shell <<<$'bt\ndelete 1'
    [[ $output == *"scale<int>"* ]]
    run -0 "${cli[@]}" continue
    job_finish job
}

@test "cmake --install gives a tree that can be moved" {
    cmake --install "$BUILD_ROOT" --prefix "$PWD/prefix"
    mv prefix "moved here"
    has_manuals "moved here"
    works_from "$PWD/moved here"
}

@test "the .deb names its dependencies and works" {
    local package=("$BUILD_ROOT"/warpspy_*.deb)
    run -0 dpkg-deb --field "${package[0]}" Depends
    [[ $output == *libdw1* && $output == *libedit2* && $output == *libstdc++6* ]]
    apt-get install --simulate "${package[0]}"
    dpkg-deb --extract "${package[0]}" root
    has_manuals root/usr
    [[ -s root/usr/share/zsh/vendor-completions/_warpspy ]]
    works_from "$PWD/root/usr"
}

@test "a clone builds with plain make" {
    git clone --quiet "file://$SOURCE_ROOT" clone
    use_fetched_headers
    # The other builds try the optimizer.
    env -u MAKEFLAGS -u BUILD -u CMAKE_FLAGS CMAKE_BUILD_TYPE=None make -C clone
    mkdir copy
    cp -r clone/build/{bin,lib} copy
    rm -rf clone
    works_from "$PWD/copy"
}

@test "the tarball needs no glibc newer than the oldest supported" {
    unpack tree
    run -0 objdump -T tree/bin/warpspy tree/lib/libwarpspy.so tree/lib/warpspy/*
    [[ $output == *GLIBC_2.* ]]
    [[ $( (grep -o -P 'GLIBC_\K[0-9.]+' <<<"$output" && echo $oldest_glibc) | sort -V | tail -n 1) == \
        "$oldest_glibc" ]]
    grep -q "glibc $oldest_glibc" "$SOURCE_ROOT/docs/install.md"
}

@test "the tarball has its notices and no path of this machine" {
    unpack tree
    has_manuals tree
    local name
    for name in elfutils libedit ncurses libzlib zstd; do
        [[ $(ls "tree/share/doc/warpspy/licenses/$name") ]]
    done
    run -1 grep -r -l -F "$SOURCE_ROOT/" tree
}

@test "the tarball runs in an image with nothing but the oldest glibc" {
    works_in_bare_image unpack
}

pip() {
    "$wheel_tools/python" -I -m pip "$@"
}

# install_wheel FOLDER
install_wheel() {
    pip install --no-index --target "$1" "$BUILD_ROOT"/warpspy-*-manylinux*.whl
}

@test "so does the wheel, from pip install --target" {
    works_in_bare_image install_wheel
}

@test "the wheel's tag is the oldest supported glibc, and auditwheel agrees" {
    run -0 "$wheel_tools/auditwheel" show \
        "$BUILD_ROOT"/warpspy-*-py3-none-manylinux_"${oldest_glibc/./_}"_x86_64.whl
    [[ ${output//$'\n'/ } =~ platform\ tag:\ +\"manylinux_2_([0-9]+)_x86_64 ]]
    ((BASH_REMATCH[1] <= ${oldest_glibc#2.}))
}

@test "pip installs the wheel into a fresh environment, and removes it whole" {
    "$wheel_tools/python" -m venv --without-pip env
    pip --python env/bin/python install --no-index "$BUILD_ROOT"/warpspy-*-manylinux*.whl
    has_manuals env
    works_from "$PWD/env"
    pip --python env/bin/python uninstall --yes warpspy
    [[ ! $(find env -type f -path '*warpspy*') ]]
}

@test "pip installs from a git URL" {
    use_fetched_headers
    # The build back end is the one that scripts/setup fetched, so no package index is asked.
    "$wheel_tools/python" -m venv --without-pip --system-site-packages env
    export MAKEFLAGS='' CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-2}
    pip --python env/bin/python install --no-index --no-cache-dir \
        --no-build-isolation --check-build-dependencies --config-settings cmake.build-type=None \
        "git+file://$SOURCE_ROOT@$(git -C "$SOURCE_ROOT" rev-parse HEAD)"
    works_from "$PWD/env"
}

# emulated PROGRAM ARGUMENT...: the aarch64 agent in an aarch64 program.
emulated() {
    local build=$BUILD_ROOT/aarch64
    exec qemu-aarch64 -L "$SOURCE_ROOT/.deps/aarch64" -E "LD_PRELOAD=$build/lib/libwarpspy.so" \
        -E "LD_LIBRARY_PATH=$build/tests/standin:$build/tests/standin/debugger" \
        "$build/tests/standin/$1" "${@:2}"
}

# hooks_catch NAME PROGRAM [COMMAND...]
hooks_catch() {
    job_spawn "$1" emulated "$2"
    job_do "$1" "${@:3}" start "launch spin" "launch spin extended" "launch spin cooperative" \
        "hang launch spin grid=3 block=32 hold"
    run -0 "$WARPSPY" launches --json
    holds '.total == 4 and .launches[3].grid == [3, 1, 1]'
    job_finish "$1"
}

@test "aarch64: the hooks catch launches by every route" {
    hooks_catch linked standin_target_linked
    hooks_catch dlsym standin_target "route dlsym"
    hooks_catch first-resolver standin_target "route first-resolver"
    hooks_catch resolver standin_target "route resolver"
    hooks_catch per-thread standin_target "route resolver per-thread"
}

@test "aarch64: RTLD_NEXT still resolves for the caller" {
    run -0 emulated standin_target_linked "next cuInit libwarpspy.so"
    [[ $output == "ok 1" ]]
}

@test "aarch64: its own CLI dumps a hung kernel" {
    job_start job 6 emulated standin_target
    dumps_warps 6 qemu-aarch64 -L "$SOURCE_ROOT/.deps/aarch64" "$BUILD_ROOT/aarch64/bin/warpspy" dump
    job_finish job
}
