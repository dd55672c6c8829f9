if(NOT NVCC)
  warpspy_skip(debug "needs nvcc")
  return()
endif()

set(cubins)
foreach(flag G lineinfo)
  set(cubin ${CMAKE_CURRENT_BINARY_DIR}/subject-${flag}.cubin)
  add_custom_command(OUTPUT ${cubin} DEPENDS subject.cu
    COMMAND ${NVCC} -cubin -arch=sm_90 -${flag} -o ${cubin} ${CMAKE_CURRENT_SOURCE_DIR}/subject.cu)
  list(APPEND cubins ${cubin})
endforeach()
add_custom_target(debug_subjects DEPENDS ${cubins})

warpspy_suite(debug warpspy_harness warpspy_ctl util)
add_dependencies(test_debug debug_subjects warpspy_agent warpspy)
