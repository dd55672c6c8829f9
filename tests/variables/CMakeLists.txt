if(NOT NVCC)
  warpspy_skip(variables "needs nvcc")
  return()
endif()
include(../support/cubins.cmake)

warpspy_suite(variables warpspy_ctl)
warpspy_cubin(test_variables debug variables_subject.cu -arch=sm_90 -G)
warpspy_cubin(test_variables optimized variables_subject.cu -arch=sm_90 -lineinfo)
