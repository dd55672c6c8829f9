warpspy_sources(sources)
list(FILTER sources EXCLUDE REGEX "/ctl/cli/main\\.c$")
add_library(warpspy_ctl STATIC ${sources})
target_link_libraries(warpspy_ctl PUBLIC
  warpspy_ipc
  warpspy_snapshot
  warpspy_cubin
  ${LIBDW} ${LIBELF} m
  ${LIBEDIT}
)

add_executable(warpspy cli/main.c)
target_link_libraries(warpspy PRIVATE warpspy_ctl)

target_include_directories(warpspy_ctl SYSTEM PUBLIC ${CUDA_DEBUGGER_INCLUDE})
set_source_files_properties(render/html/html.c PROPERTIES OBJECT_DEPENDS
  "${CMAKE_CURRENT_SOURCE_DIR}/render/html/page.css;${CMAKE_CURRENT_SOURCE_DIR}/render/html/page.js")
