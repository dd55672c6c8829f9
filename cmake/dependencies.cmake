# json-c is linked statically, so that the agent needs libc alone to load.
find_library(JSON_C_ARCHIVE libjson-c.a REQUIRED)
find_library(LIBELF elf REQUIRED)
find_package(Threads REQUIRED)

find_path(CUDA_DEBUGGER_INCLUDE cudadebugger.h REQUIRED
  HINTS ENV CUDA_DEBUGGER_INCLUDE ${PROJECT_SOURCE_DIR}/.deps/include
  PATHS /usr/local/cuda/extras/Debugger/include /usr/local/cuda/include)
