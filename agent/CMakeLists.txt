warpspy_sources(sources)
add_library(warpspy_agent SHARED ${sources})
set_target_properties(warpspy_agent PROPERTIES OUTPUT_NAME warpspy
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(warpspy_agent SYSTEM PRIVATE ${CUDA_DEBUGGER_INCLUDE})
target_link_libraries(warpspy_agent PRIVATE warpspy_ipc warpspy_snapshot)
# The hooks outlive any dlclose, and a program's own json-c must never be mistaken for ours.
target_link_options(warpspy_agent PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--gc-sections LINKER:--as-needed LINKER:-z,nodelete LINKER:-Bsymbolic)
# A launch passes through a dozen files. The assembly in lookup.c is not for the optimizer's eyes.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT WARPSPY_SANITIZE)
  target_compile_options(warpspy_agent PRIVATE -flto -fno-plt)
  target_link_options(warpspy_agent PRIVATE -flto -flto-partition=one)
  set_source_files_properties(hooks/lookup.c hooks/nccl_loading.c PROPERTIES COMPILE_OPTIONS -fno-lto)
endif()
# Clang leaves a sanitizer's runtime to the executable.
if(NOT WARPSPY_SANITIZE)
  target_link_options(warpspy_agent PRIVATE LINKER:-z,defs)
endif()
