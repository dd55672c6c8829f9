# scripts/gpu-bundle builds its own copies. These keep the sources under the warnings and the lint.
add_library(bench_helpers OBJECT null_driver.c null_launches.c)
