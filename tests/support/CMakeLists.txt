# Suites that use it also depend on warpspy_agent and warpspy, as they need them.
add_library(warpspy_harness STATIC job.c peer.c)
target_link_libraries(warpspy_harness PUBLIC warpspy_ipc warpspy_snapshot)
target_compile_definitions(warpspy_harness PRIVATE BUILD_ROOT="${PROJECT_BINARY_DIR}")
add_dependencies(warpspy_harness standin)
