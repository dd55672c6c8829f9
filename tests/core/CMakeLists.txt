warpspy_suite(core warpspy_ctl)

# Written by driver 580 on an H100, and passed through real/trim.py.
set(archive ${CMAKE_CURRENT_SOURCE_DIR}/real/cores.tar.xz)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${archive})
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(test_core PRIVATE REAL_CORES="${CMAKE_CURRENT_BINARY_DIR}/")
