add_executable(html_render render.c)
target_link_libraries(html_render PRIVATE warpspy_ctl)

find_program(NODE node)
if(NODE)
  warpspy_test(html ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/pages.test.mjs)
else()
  warpspy_skip(html "needs node")
endif()
