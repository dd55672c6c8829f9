add_library(mock_nvml SHARED mock/nvml.c)
set_target_properties(mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/standin/nvml)
warpspy_suite(health warpspy_ctl mock_nvml)
target_compile_definitions(test_health PRIVATE MOCK_NVML="$<TARGET_FILE:mock_nvml>")
