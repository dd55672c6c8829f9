warpspy_suite(health warpspy_ctl mock_nvml)
target_compile_definitions(test_health PRIVATE MOCK_NVML="$<TARGET_FILE:mock_nvml>")
