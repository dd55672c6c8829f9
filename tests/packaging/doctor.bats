#!/usr/bin/env bats

load common

# finds CHECK STATUS PATTERN: the check has that status, a fix, and the pattern in one of its texts.
finds() {
    holds ".checks[] | select(.check == \"$1\")
        | .status == \"$2\" and (.fix | length > 0) and (.detail + .fix | test(\"$3\"))"
}

# doctor EXIT_STATUS [VARIABLE=VALUE...]
doctor() {
    use_standin
    run "-$1" env CUDA_MPS_PIPE_DIRECTORY="$PWD" "${@:2}" "$WARPSPY" doctor --json
    holds ".ok == ($1 == 0) and ([.checks[].check] | unique | length) == 10"
}

@test "a sound machine passes, with the driver's and the API's versions" {
    doctor 0 STANDIN_DEVICES=2
    holds '[.checks[] | select(.check != "sandbox") | .status == "ok" and .fix == null] | all'
    holds '.checks[] | select(.check == "driver") | .detail | test("CUDA 13.0, 2 GPUs")'
    holds '.checks[] | select(.check == "debugger-api") | .detail | test("13.0.163")'
    [[ -z $(ls sockets) ]]
}

@test "the text gives each fix under its check" {
    use_standin
    run -1 env WARPSPY_DISABLE=1 "$WARPSPY" doctor
    [[ $output =~ failed\ +agent\ [^$'\n']*$'\n'\ +fix:\ +Unset\ WARPSPY_DISABLE ]]
    [[ ${lines[-1]} == "1 check failed." ]]
}

@test "a driver that cannot be loaded" {
    echo "not a library" >libcuda.so.1
    doctor 1 LD_LIBRARY_PATH="$PWD"
    finds driver failed "libcuda.so.1.*--gpus"
    holds '.checks[] | select(.check == "debugger-api") | .status == "skipped"'
}

@test "each failure of cuInit has its own fix" {
    doctor 1 STANDIN_FAIL=cuInit=100
    finds driver failed CUDA_VISIBLE_DEVICES
    doctor 1 STANDIN_FAIL=cuInit=803
    finds driver failed "kernel module"
    doctor 1 STANDIN_FAIL=cuInit=999
    finds driver failed "999.*dmesg"
}

@test "a driver that hangs does not hang doctor" {
    use_standin
    STANDIN_STALL=cuInit run -1 "$WARPSPY" doctor --json --timeout 3
    finds driver failed "did not finish in time"
}

@test "a debugger library that cannot be loaded" {
    echo "not a library" >libcudadebugger.so.1
    doctor 1 LD_LIBRARY_PATH="$PWD:$STANDIN"
    finds debugger-library failed "libcudadebugger.so.1.*Container Toolkit"
}

@test "a debugger library from another driver" {
    cp -L "$STANDIN/libcuda.so.1" libcuda.so.580.65
    cp -L "$STANDIN/debugger/libcudadebugger.so.1" libcudadebugger.so.575.51
    ln -s libcuda.so.580.65 libcuda.so.1
    ln -s libcudadebugger.so.575.51 libcudadebugger.so.1
    doctor 1 LD_LIBRARY_PATH="$PWD"
    finds debugger-library failed "575.51 is not from driver 580.65"
}

@test "a debugger API that is too old" {
    doctor 1 STANDIN_API_VERSION=11.8.133
    finds debugger-api failed "11\\\\.8"
}

@test "another debugger" {
    doctor 1 STANDIN_OTHER_DEBUGGER=1
    finds debugger-api failed "debugger"
}

@test "a missing agent" {
    install -D "$WARPSPY" bin/warpspy
    WARPSPY=$PWD/bin/warpspy doctor 1
    finds agent failed "did not start.*libwarpspy.so"
}

@test "a socket directory that is a file" {
    touch sockets
    doctor 1
    finds socket-directory failed "sockets.*WARPSPY_DIR"
}

@test "an MPS daemon is a warning" {
    mkfifo control
    doctor 0
    finds mps warning "control exists"
}

@test "a low descriptor limit is a warning" {
    ulimit -S -n 512
    doctor 0
    finds descriptors warning "512.*ulimit"
}

@test "other tools and the driver's core dumps are warnings" {
    doctor 0 NSYS_PROFILING_SESSION_ID=7 CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1
    finds other-tools warning "Nsight Systems"
    finds core-dumps warning CUDA_ENABLE_COREDUMP_ON_EXCEPTION
    doctor 0 CUDA_ENABLE_COREDUMP_ON_EXCEPTION=0
    holds '.checks[] | select(.check == "core-dumps") | .status == "ok"'
}

@test "under Nsight Compute the agent steps aside" {
    doctor 1 NV_COMPUTE_PROFILER_PERFWORKS_DIR=/nowhere
    finds agent failed "Nsight Compute"
    finds other-tools warning NV_COMPUTE_PROFILER_PERFWORKS_DIR
}

@test "gVisor is a warning" {
    need_namespaces
    use_standin
    echo "Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016" >version
    run -0 unshare --mount sh -c 'mount --bind version /proc/version && exec "$@"' - \
        "$WARPSPY" doctor --json
    finds sandbox warning "gVisor.*runc"
}

@test "-p asks the job, whose surroundings may differ" {
    use_standin
    job_start job 1 env STANDIN_OTHER_DEBUGGER=1 "$WARPSPY" run -- "$STANDIN/standin_target"
    run -1 "$WARPSPY" doctor --json -p "$(job_pid job)"
    finds debugger-api failed "restart the job"
    job_finish job
    run -1 "$WARPSPY" doctor --json -p $$
    finds agent failed "warpspy run"
}
