add_library(mock_nvml SHARED mock/nvml.c)
warpspy_suite(health warpspy_health mock_nvml)
target_compile_definitions(test_health PRIVATE MOCK_NVML="$<TARGET_FILE:mock_nvml>")
