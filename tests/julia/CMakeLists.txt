find_program(BATS bats)
find_program(JULIA julia PATHS ${PROJECT_SOURCE_DIR}/.deps/julia/bin NO_DEFAULT_PATH)
if(NOT BATS OR NOT JULIA)
  warpspy_skip(julia "needs bats, and Julia from scripts/setup")
elseif(NOT WARPSPY_SANITIZE) # Julia opens libraries with RTLD_DEEPBIND, which the sanitizers refuse
  warpspy_test(julia env JULIA=${JULIA} ${BATS} --tap ${CMAKE_CURRENT_SOURCE_DIR}/julia.bats)
endif()
