warpspy_suite(ranks warpspy_ctl)

add_executable(bench_ranks bench/main.c synthetic.c)
target_link_libraries(bench_ranks PRIVATE warpspy_snapshot)
