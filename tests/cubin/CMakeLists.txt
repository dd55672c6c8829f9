if(NOT NVCC)
  warpspy_skip(cubin "needs nvcc")
  return()
endif()
include(../support/cubins.cmake)

warpspy_suite(cubin warpspy_cubin)
foreach(architecture 80 90 100 120)
  warpspy_cubin(test_cubin lines${architecture} kernels.cu -arch=sm_${architecture} -lineinfo)
  warpspy_cubin(test_cubin debug${architecture} kernels.cu -arch=sm_${architecture} -G)
endforeach()
warpspy_cubin(test_cubin plain90 kernels.cu -arch=sm_90)
warpspy_cubin(test_cubin separate90 kernels.cu -arch=sm_90 -lineinfo -rdc=true)
warpspy_cubin(test_cubin second90 second.cu -arch=sm_90 -lineinfo -rdc=true)

set(linked ${CMAKE_CURRENT_BINARY_DIR}/linked90.cubin)
add_custom_command(OUTPUT ${linked}
  COMMAND ${NVCC} -arch=sm_90 -dlink -cubin -o ${linked} separate90.cubin second90.cubin
  DEPENDS separate90.cubin second90.cubin VERBATIM)
target_sources(test_cubin PRIVATE ${linked})

if(NVDISASM)
  target_compile_definitions(test_cubin PRIVATE HAS_LISTINGS)
  get_target_property(cubins test_cubin SOURCES)
  list(FILTER cubins INCLUDE REGEX "\\.cubin$")
  foreach(cubin ${cubins})
    string(REGEX REPLACE "cubin$" "sass" listing ${cubin})
    add_custom_command(OUTPUT ${listing} COMMAND ${NVDISASM} -gi -c ${cubin} > ${listing}
      DEPENDS ${cubin} VERBATIM)
    target_sources(test_cubin PRIVATE ${listing})
  endforeach()
endif()
