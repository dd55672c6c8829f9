if(NOT NVCC)
  warpspy_skip(diagnosis "needs nvcc")
  return()
endif()

# It stages hangs in the kernels of the decoder's suite.
warpspy_suite(diagnosis warpspy_ctl warpspy_harness)
set_tests_properties(diagnosis PROPERTIES LABELS "") # it starts no job
add_dependencies(test_diagnosis test_sass)
target_compile_definitions(test_diagnosis PRIVATE CUBIN_FOLDER="${PROJECT_BINARY_DIR}/tests/sass")
