warpspy_suite(cli warpspy_ctl warpspy_harness)
add_dependencies(test_cli warpspy warpspy_agent)
