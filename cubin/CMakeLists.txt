# libelf and the C++ runtime are loaded on first use, so neither is linked.
warpspy_sources(sources)
add_library(warpspy_cubin STATIC ${sources})
target_link_libraries(warpspy_cubin PUBLIC warpspy_base m)
