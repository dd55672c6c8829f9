warpspy_sources(sources)
add_library(warpspy_evidence STATIC ${sources})
target_link_libraries(warpspy_evidence PUBLIC warpspy_ipc warpspy_cubin)
