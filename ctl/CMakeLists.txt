warpspy_sources(sources)
list(FILTER sources EXCLUDE REGEX "/ctl/main\\.c$")
add_library(warpspy_ctl STATIC ${sources})
target_link_libraries(warpspy_ctl PUBLIC
  warpspy_ipc
  warpspy_cubin
  warpspy_evidence
)
