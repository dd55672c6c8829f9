warpspy_sources(sources)
add_library(warpspy_health STATIC ${sources})
target_link_libraries(warpspy_health PUBLIC warpspy_snapshot)
