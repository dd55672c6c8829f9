warpspy_sources(sources)
add_library(warpspy_ipc STATIC ${sources})
target_link_libraries(warpspy_ipc PUBLIC warpspy_cubin)
