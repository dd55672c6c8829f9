cmake_minimum_required(VERSION 3.18)
project(warpspy VERSION 0.2.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

option(WARPSPY_STRICT "Treat warnings as errors" OFF)
option(WARPSPY_TESTS "Build the tests and the stand-in driver" OFF)
option(WARPSPY_STANDIN "Build the stand-in driver, for the demo without a GPU" OFF)
option(WARPSPY_FUZZ "Build the fuzz targets; needs clang" OFF)
set(WARPSPY_SANITIZE "" CACHE STRING "Value for -fsanitize=")
set(WARPSPY_CUBINS_FROM "" CACHE PATH "A finished build whose test cubins serve this one too")

add_compile_definitions(_GNU_SOURCE WARPSPY_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes
  -Wmissing-prototypes -Wvla -Wundef -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
  -ffunction-sections $<$<BOOL:${WARPSPY_STRICT}>:-Werror>)
if(WARPSPY_FUZZ)
  set(WARPSPY_SANITIZE address,undefined,fuzzer-no-link)
endif()
if(WARPSPY_SANITIZE)
  add_compile_options(-fsanitize=${WARPSPY_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WARPSPY_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/dependencies.cmake)

# Sets `variable` to every C file below the calling folder.
function(warpspy_sources variable)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.c)
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

foreach(part base cubin snapshot ipc agent ctl packaging)
  add_subdirectory(${part})
endforeach()
if(WARPSPY_TESTS OR WARPSPY_STANDIN OR WARPSPY_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()
