#!/usr/bin/env bats
# The man page and the completions, held against what --help prints.

load common

man_page=$BUILD_ROOT/share/man/man1/warpspy.1

# offered WORD...: what bash offers for the last word.
offered() {
    # shellcheck source=/dev/null
    source "$BUILD_ROOT/share/bash-completion/completions/warpspy"
    COMP_WORDS=("$WARPSPY" "$@") COMP_CWORD=$#
    _warpspy "$WARPSPY" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
    printf '%s\n' "${COMPREPLY[@]}"
}

# typed_in_zsh TEXT: the line as it stands after TEXT and a tab.
typed_in_zsh() {
    FOLDER=$BUILD_ROOT/share/zsh/site-functions zsh -f "$BATS_TEST_DIRNAME/press-tab.zsh" "$1"
}

commands() {
    offered "" | grep -v '^-'
}

options_of() {
    "$WARPSPY" "$1" --help | sed -n -E 's/^ +(-., )?(--[a-z-]+).*/\2/p'
}

@test "the man page formats without a warning" {
    run -0 groff -man -ww -z "$man_page"
    [[ -z $output ]]
}

@test "the man page and bash have every option that --help lists" {
    local name option
    groff -man -Tascii -P-cbou -rLL=200n "$man_page" >page
    commands >names
    grep -x dump names
    for name in $(<names); do
        grep -q -E "^ {7}$name( |$)" page
        offered "$name" -- >offers
        options_of "$name" >options
        [[ -s offers ]]
        for option in $(<options); do
            grep -q -x -e "$option" offers
            grep -q -E "^ +(-., )?$option( |$)" page
        done
    done
    options_of run | grep -x -e --watchdog
}

@test "bash completes commands, options after an alias, and pids" {
    [[ $(offered doc) == doctor ]]
    [[ $(offered b --temp) == --temporary ]]
    [[ -z $(offered run -- program --watch) ]]
    use_standin
    job_start job 1 "$WARPSPY" run -- "$STANDIN/standin_target"
    [[ $(offered dump -p "") == "$(job_pid job)" ]]
    job_finish job
}

@test "zsh completes commands, options and files" {
    touch saved.warpspy
    [[ $(typed_in_zsh "warpspy doc") == "warpspy doctor " ]]
    [[ $(typed_in_zsh "warpspy run --report-l") == "warpspy run --report-limit " ]]
    [[ $(typed_in_zsh "warpspy show sav") == "warpspy show saved.warpspy " ]]
}
