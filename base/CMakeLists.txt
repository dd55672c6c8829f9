warpspy_sources(sources)
add_library(warpspy_base STATIC ${sources})
target_link_libraries(warpspy_base PUBLIC ${JSON_C_ARCHIVE} Threads::Threads ${CMAKE_DL_LIBS})
