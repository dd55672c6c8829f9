#!/usr/bin/env bats
# A Julia program on the stand-in driver. Julia finds each function with dlsym at its first ccall.

load ../packaging/common

# hang_is_dumped blocking|worker
hang_is_dumped() {
    local deadline=$((SECONDS + 120))
    use_standin
    truncate --size 4 gate
    JULIA_DEPOT_PATH=$PWD/depot: job_spawn job "$WARPSPY" run -- "${JULIA:-julia}" \
        --startup-file=no --threads=1,1 --optimize=0 "$BATS_TEST_DIRNAME/hang.jl" gate "$1"
    until [[ $("$WARPSPY" launches) == *"spin<<<"* &&
        $("$WARPSPY" dump) == *"in cuStreamSynchronize"* ]]; do
        if ((SECONDS > deadline)) || ! kill -0 "$(job_pid job)"; then
            cat job.out
            "$WARPSPY" dump
            return 1
        fi
        sleep 0.5
    done
    dumps_warps 6 "$WARPSPY" dump
    run -0 "$WARPSPY" launches --json
    holds '.total == 2 and .launches[1].grid == [6, 1, 1]'
    printf 1 1<>gate
    wait "$(job_pid job)"
    job_reap job
    grep -q -x finished job.out
}

@test "a hang is dumped while the launching thread waits in the driver" {
    hang_is_dumped blocking
}

@test "and while another thread waits for it" {
    hang_is_dumped worker
}
