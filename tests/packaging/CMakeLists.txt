# packages.bats needs three more builds, so `make test-packages` runs it.
find_program(BATS bats)
foreach(name containers doctor manual toolkit)
  if(NOT BATS)
    warpspy_skip(${name} "needs bats")
  elseif(NOT (WARPSPY_SANITIZE AND name STREQUAL containers))
    warpspy_test(${name} ${BATS} --tap ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bats)
  endif()
endforeach()
