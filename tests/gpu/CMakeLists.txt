# The suite itself needs a GPU: see scripts/gpu-bundle. What runs anywhere is its harness's test.
add_executable(confine confine.c)

find_program(PYTHON3 python3)
if(NOT PYTHON3)
  warpspy_skip(gpu_harness "needs python3")
elseif(NOT WARPSPY_SANITIZE)
  warpspy_test(gpu_harness ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tests
    CONFINE=$<TARGET_FILE:confine> ${PYTHON3} -B -m unittest gpu.harness.self_test)
endif()

if(NVCC)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/toolkit-folder include ${NVCC}
    OUTPUT_VARIABLE cuda_include OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_library(driver_api_example OBJECT ${PROJECT_SOURCE_DIR}/examples/driver_api.c)
  target_include_directories(driver_api_example SYSTEM PRIVATE ${cuda_include})
endif()
