warpspy_suite(ipc warpspy_harness)
