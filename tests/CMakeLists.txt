set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(WARPSPY_TEST_TIMEOUT 600)

find_program(NVCC nvcc PATHS /usr/local/cuda/bin)
find_program(NVDISASM nvdisasm PATHS ${PROJECT_SOURCE_DIR}/.deps/bin /usr/local/cuda/bin)

add_library(warpspy_cubin_support STATIC EXCLUDE_FROM_ALL support/cubin.c)
target_link_libraries(warpspy_cubin_support PUBLIC warpspy_cubin)

# warpspy_test(NAME COMMAND...): any program as a test. Exit status 77 means skipped.
function(warpspy_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${WARPSPY_TEST_TIMEOUT}
    ENVIRONMENT "SOURCE_ROOT=${PROJECT_SOURCE_DIR};BUILD_ROOT=${PROJECT_BINARY_DIR}")
endfunction()

# warpspy_script_test(NAME COMMAND...): one that has nothing to gain from a sanitizer.
function(warpspy_script_test name)
  warpspy_test(${name} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS scripts)
endfunction()

# warpspy_skip(NAME REASON): stands for a test that cannot be built here.
function(warpspy_skip name reason)
  warpspy_test(${name} sh -c "echo \"skipped: $0\" && exit 77" "${reason}")
endfunction()

# warpspy_suite(NAME LIBRARY...): the calling folder's C files as the Criterion program test_NAME.
function(warpspy_suite name)
  find_library(CRITERION criterion REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.c)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE ${ARGN} warpspy_cubin_support ${CRITERION})
  target_compile_definitions(test_${name} PRIVATE
    SOURCE_ROOT="${PROJECT_SOURCE_DIR}" BUILD_ROOT="${PROJECT_BINARY_DIR}")
  warpspy_test(${name} test_${name})
  if(warpspy_harness IN_LIST ARGN) # it starts jobs, from $TESTED_BUILD if that is set
    set_tests_properties(${name} PROPERTIES LABELS jobs)
  endif()
endfunction()

if(WARPSPY_TESTS)
  file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
elseif(WARPSPY_FUZZ)
  set(parts fuzz/CMakeLists.txt stacks/CMakeLists.txt)
else()
  set(parts standin/CMakeLists.txt recordings/import/CMakeLists.txt)
endif()
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
