# json-c is linked statically, so that the agent needs libc alone to load.
find_library(JSON_C_ARCHIVE libjson-c.a REQUIRED)
find_library(LIBELF elf REQUIRED)
find_library(LIBDW dw REQUIRED)
find_library(LIBEDIT edit REQUIRED)
find_package(Threads REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/debugger_headers.cmake)
