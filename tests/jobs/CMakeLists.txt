warpspy_suite(jobs warpspy_harness)
add_dependencies(test_jobs warpspy_agent warpspy)

find_program(MPIRUN mpirun)
if(MPIRUN)
  target_compile_definitions(test_jobs PRIVATE MPIRUN="${MPIRUN}")
endif()
