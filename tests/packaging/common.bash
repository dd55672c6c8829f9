# What the suites in this folder share. Jobs run on the stand-in driver.
bats_require_minimum_version 1.5.0

: "${SOURCE_ROOT:=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)}"
: "${BUILD_ROOT:=$(cd "$SOURCE_ROOT" && realpath "${BUILD:-build}")}"
export WARPSPY=$BUILD_ROOT/bin/warpspy STANDIN=$BUILD_ROOT/tests/standin
export CONTAIN=$BATS_TEST_DIRNAME/contain
export ASAN_OPTIONS=verify_asan_link_order=0 # the agent comes first

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export WARPSPY_DIR=$PWD/sockets
    declare -gA job_pids=() job_inputs=()
}

teardown() {
    local pid
    for pid in "${job_pids[@]}"; do
        kill -KILL "$pid" 2>/dev/null || true
    done
}

use_standin() {
    export LD_LIBRARY_PATH=$STANDIN:$STANDIN/debugger
}

job_pid() {
    echo "${job_pids[$1]}"
}

# job_do NAME COMMAND...: has the job carry out each of the stand-in target's commands.
job_do() {
    local name=$1 command answers deadline=$((SECONDS + 60))
    for command in "${@:2}"; do
        answers=$(grep -c '^ok' "$name.out" || true)
        echo "$command" >&"${job_inputs[$name]}"
        until (($(grep -c '^ok' "$name.out") > answers)); do
            if ((SECONDS > deadline)) || grep -q '^error' "$name.out" ||
                ! kill -0 "${job_pids[$name]}"; then
                cat "$name.out"
                return 1
            fi
            sleep 0.02
        done
    done
}

# job_spawn NAME COMMAND...: COMMAND ends in a stand-in target.
job_spawn() {
    local input
    mkfifo "$1.in"
    touch "$1.out"
    "${@:2}" <"$1.in" >"$1.out" 2>&1 3>&- &
    job_pids[$1]=$!
    exec {input}>"$1.in"
    job_inputs[$1]=$input
}

# job_start NAME WARPS COMMAND...: the same, with a kernel that hangs.
job_start() {
    job_spawn "$1" "${@:3}"
    job_do "$1" start "hang launch spin grid=$2 block=32 hold"
}

# job_finish NAME: releases the kernel, and fails unless the job then ends well.
job_finish() {
    job_do "$1" release sync
    echo "exit 0" >&"${job_inputs[$1]}"
    wait "${job_pids[$1]}"
    unset "job_pids[$1]"
}

# job_reap NAME: waits for a job that was killed.
job_reap() {
    wait "${job_pids[$1]}" || true
    unset "job_pids[$1]"
}

# holds FILTER: whether jq finds it true of $output.
holds() {
    jq --exit-status "$1" <<<"${output-}" >/dev/null || {
        echo "not true: $1"
        echo "$output"
        return 1
    }
}

# dumps_warps COUNT WARPSPY_COMMAND...
dumps_warps() {
    run -0 --separate-stderr "${@:2}" --json
    holds ".kernels[0].warps == $1 and .groups[0].frames[0].function == \"spin\""
}

need_namespaces() {
    ((EUID == 0)) || skip "needs root"
    unshare --mount --pid --fork --mount-proc true 2>/dev/null || skip "needs namespaces"
}

# image_create ROOT STANDIN_FOLDER: the bare folders of a container, and the stand-in in /standin.
image_create() {
    mkdir -p "$1"/{dev/shm,proc,tmp,shared,standin/debugger}
    touch "$1/dev/null"
    cp -L "$2"/{standin_target,libcuda.so.1} "$1/standin"
    cp -L "$2/debugger/libcudadebugger.so.1" "$1/standin/debugger"
}

export IMAGE_DRIVER=LD_LIBRARY_PATH=/standin:/standin/debugger
