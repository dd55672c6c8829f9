# Real interpreters call the agent's reader through ctypes, which a sanitized library forbids.
if(WARPSPY_SANITIZE)
  return()
endif()

add_library(python_probe MODULE probe.c)
target_link_libraries(python_probe PRIVATE warpspy_stacks warpspy_ctl)
target_link_options(python_probe PRIVATE LINKER:--gc-sections LINKER:--as-needed LINKER:-z,defs)
add_executable(python_embedder embedder.c)
target_link_libraries(python_embedder PRIVATE ${CMAKE_DL_LIBS})

set(discover -B -m unittest discover --start-directory ${CMAKE_CURRENT_SOURCE_DIR})

# Distributions strip theirs, and Debian's is not position-independent.
find_program(PYTHON python3)
if(PYTHON)
  warpspy_test(python ${PYTHON} ${discover})
else()
  warpspy_skip(python "needs python3")
endif()

foreach(version 3.9 3.10 3.11 3.12 3.13 3.14 3.13t 3.14t)
  set(prefix ${PROJECT_SOURCE_DIR}/.deps/python-${version})
  if(NOT EXISTS ${prefix}/.request)
    warpspy_skip(python-${version} "scripts/setup test fetches this Python")
    continue()
  endif()
  add_library(python_layout_${version} MODULE layout.c)
  target_include_directories(python_layout_${version} SYSTEM PRIVATE
    ${prefix}/include/python${version} ${prefix}/include/python${version}/internal)
  target_link_libraries(python_layout_${version} PRIVATE warpspy_stacks)
  warpspy_test(python-${version} ${CMAKE_COMMAND} -E env
    LAYOUT=$<TARGET_FILE:python_layout_${version}> LIBPYTHON=${prefix}/lib/libpython${version}.so
    ${prefix}/bin/python ${discover})
endforeach()
