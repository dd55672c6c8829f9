#!/usr/bin/env bats
# A read-only root, a uid with no account, and pids that differ or collide.

load common

user=48213

setup_file() {
    export IMAGE=$BATS_FILE_TMPDIR/image
    umask 022
    image_create "$IMAGE" "$STANDIN"
    install -D "$WARPSPY" "$IMAGE/opt/bin/warpspy"
    install -D "$BUILD_ROOT/lib/libwarpspy.so" "$IMAGE/opt/lib/libwarpspy.so"
    ldd "$WARPSPY" "$STANDIN/standin_target" "$STANDIN/libcuda.so.1" | grep -o '/[^ ]*\.so[^ :]* ' |
        sort -u | xargs cp --dereference --parents --target-directory "$IMAGE"
}

# in_container UID PROGRAM...: with ./shared as a volume.
in_container() {
    "$CONTAIN" "$IMAGE" "$1" "$PWD/shared:/shared" WARPSPY_DIR=/shared/sockets "$IMAGE_DRIVER" \
        -- "${@:2}"
}

# start_contained NAME BLOCKS
start_contained() {
    need_namespaces
    [[ -d shared ]] || mkdir -m 777 shared # as Kubernetes makes an emptyDir
    job_start "$1" "$2" "$CONTAIN" "$IMAGE" $user "$PWD/shared:/shared" \
        WARPSPY_DIR=/shared/sockets "$IMAGE_DRIVER" \
        -- /opt/bin/warpspy run -- /standin/standin_target
    export WARPSPY_DIR=$PWD/shared/sockets
}

host_pid_of() {
    pgrep --parent "$(job_pid "$1")"
}

@test "with a read-only root and /tmp, the socket goes to /dev/shm" {
    need_namespaces
    mkdir -m 1777 shm
    local contained=("$CONTAIN" "$IMAGE" "$user" "$PWD/shm:/dev/shm" "$IMAGE_DRIVER" --)
    job_start job 3 "${contained[@]}" /opt/bin/warpspy run -- /standin/standin_target
    [[ $(find shm -type s -uid $user) ]]
    dumps_warps 3 "${contained[@]}" /opt/bin/warpspy dump
    run -0 "${contained[@]}" /opt/bin/warpspy doctor
    job_finish job
}

@test "with nowhere to write, the job runs, and it and doctor say why" {
    need_namespaces
    local contained=("$CONTAIN" "$IMAGE" "$user" "$IMAGE_DRIVER" -- /opt/bin/warpspy)
    job_start job 1 "${contained[@]}" run -- /standin/standin_target
    job_finish job
    grep "no client can connect.*Read-only" job.out
    run -1 "${contained[@]}" doctor --json
    holds '.checks[] | select(.check == "socket-directory") | .status == "failed"'
}

@test "the Kubernetes sidecar's command ends on SIGTERM as process 1" {
    need_namespaces
    local script
    script=$(sed -n "s/^ *command: \[sh, -c, '\(.*\)'\]$/\1/p" "$SOURCE_ROOT/packaging/kubernetes.yaml")
    job_spawn sidecar unshare --pid --kill-child sh -c "$script"
    local deadline=$((SECONDS + 60))
    while kill -0 "$(job_pid sidecar)" 2>/dev/null; do
        ((SECONDS < deadline))
        pkill -TERM --parent "$(job_pid sidecar)" || true
        sleep 0.05
    done
    wait "$(job_pid sidecar)"
}

@test "a sidecar dumps a job whose pid is the same as its own" {
    start_contained job 5
    dumps_warps 5 in_container $user /opt/bin/warpspy dump -p 1
    job_finish job
}

@test "a sidecar of another user is refused, and one of root is not" {
    start_contained job 2
    run ! in_container $((user + 1)) /opt/bin/warpspy dump
    dumps_warps 2 in_container 0 /opt/bin/warpspy dump
    job_finish job
}

@test "the host tells apart two jobs that are both pid 1" {
    start_contained first 2
    start_contained second 7
    dumps_warps 2 "$WARPSPY" dump -p "$(host_pid_of first)"
    dumps_warps 7 "$WARPSPY" dump -p "$(host_pid_of second)"
    job_finish first
    dumps_warps 7 "$WARPSPY" dump
    job_finish second
}

@test "a sidecar does not guess between two jobs that are both pid 1" {
    start_contained first 2
    start_contained second 7
    run -2 in_container $user /opt/bin/warpspy dump -p 1
    local socket counts=()
    for socket in shared/sockets/*.sock; do
        run -0 in_container $user /opt/bin/warpspy dump --json -p "/$socket"
        counts+=("$(jq '.kernels[0].warps' <<<"$output")")
    done
    [[ ${counts[*]} == "2 7" || ${counts[*]} == "7 2" ]]
    job_finish first
    job_finish second
}

@test "a restarted container is not confused with its killed predecessor" {
    start_contained first 2
    kill -KILL "$(host_pid_of first)"
    job_reap first
    start_contained second 4
    dumps_warps 4 in_container $user /opt/bin/warpspy dump -p 1
    job_finish second
}
