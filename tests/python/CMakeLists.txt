# A real interpreter calls the agent's reader through ctypes, which a sanitized library forbids.
find_program(PYTHON python3)
if(NOT PYTHON)
  warpspy_skip(python "needs python3")
elseif(NOT WARPSPY_SANITIZE)
  add_library(python_stacks MODULE ${PROJECT_SOURCE_DIR}/agent/stacks/python.c
    ${PROJECT_SOURCE_DIR}/agent/stacks/interpreter.c ${PROJECT_SOURCE_DIR}/agent/runtime/worker.c)
  set_target_properties(python_stacks PROPERTIES C_VISIBILITY_PRESET default)
  target_link_libraries(python_stacks PRIVATE warpspy_base)
  warpspy_test(python ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_stacks.py)
endif()
