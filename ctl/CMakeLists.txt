warpspy_sources(sources)
list(FILTER sources EXCLUDE REGEX "/ctl/main\\.c$")
add_library(warpspy_ctl STATIC ${sources})
target_link_libraries(warpspy_ctl PUBLIC
  warpspy_ipc
  warpspy_cubin
  ${LIBDW} ${LIBELF} m
  warpspy_evidence
  ${LIBEDIT}
)

add_executable(warpspy main.c)
target_link_libraries(warpspy PRIVATE warpspy_ctl)

target_include_directories(warpspy_ctl SYSTEM PUBLIC ${CUDA_DEBUGGER_INCLUDE})
set_source_files_properties(html/html.c PROPERTIES OBJECT_DEPENDS
  "${CMAKE_CURRENT_SOURCE_DIR}/html/page.css;${CMAKE_CURRENT_SOURCE_DIR}/html/page.js")
