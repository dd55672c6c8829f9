warpspy_suite(jobs warpspy_harness)
add_dependencies(test_jobs warpspy_agent warpspy)

find_program(MPIRUN mpirun)
if(MPIRUN)
  target_compile_definitions(test_jobs PRIVATE MPIRUN="${MPIRUN}")
endif()

add_library(other_nccl_plugin MODULE plugin/plugin.c)
set_target_properties(other_nccl_plugin PROPERTIES OUTPUT_NAME nccl-profiler
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugin)
add_dependencies(test_jobs other_nccl_plugin)
