warpspy_test(dap ${CMAKE_CURRENT_SOURCE_DIR}/run)
