if(NOT TARGET warpspy_agent OR NOT TARGET warpspy)
  return()
endif()
warpspy_suite(agent warpspy_harness)
target_compile_definitions(test_agent PRIVATE SANITIZED=$<BOOL:${WARPSPY_SANITIZE}>)
add_dependencies(test_agent warpspy_agent warpspy)

find_path(CUDA_DRIVER_INCLUDE cudaTypedefs.h PATHS /usr/local/cuda/include)
if(CUDA_DRIVER_INCLUDE)
  warpspy_test(hook_table python3 ${CMAKE_CURRENT_SOURCE_DIR}/hook_table.py ${CMAKE_C_COMPILER}
    ${CUDA_DRIVER_INCLUDE})
else()
  warpspy_skip(hook_table "needs the CUDA toolkit's headers")
endif()
