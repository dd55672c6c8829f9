warpspy_sources(sources)
add_library(warpspy_snapshot STATIC ${sources})
target_link_libraries(warpspy_snapshot PUBLIC warpspy_cubin warpspy_base)
