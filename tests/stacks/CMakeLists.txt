# The agent's reader without the agent, so that a test can point it at itself.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/agent/stacks/*.c)
list(FILTER sources EXCLUDE REGEX "/launch_stacks\\.c$")
file(GLOB runtime CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/agent/runtime/*.c)
add_library(warpspy_stacks STATIC ${sources} ${runtime})
target_link_libraries(warpspy_stacks PUBLIC warpspy_ipc warpspy_snapshot)

if(WARPSPY_TESTS)
  warpspy_suite(stacks warpspy_stacks warpspy_ctl)
  set_source_files_properties(native.c PROPERTIES COMPILE_OPTIONS "-g;-O2")
endif()
