warpspy_suite(standin warpspy_harness standin_driver)
target_include_directories(test_standin SYSTEM PRIVATE ${CUDA_DEBUGGER_INCLUDE})
