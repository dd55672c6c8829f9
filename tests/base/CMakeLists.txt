warpspy_suite(base warpspy_harness)
