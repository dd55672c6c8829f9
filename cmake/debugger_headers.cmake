# Sets CUDA_DEBUGGER_INCLUDE to a folder with NVIDIA's debugger headers, or fails.
# scripts/setup runs this file alone, to learn whether it has to fetch them.

function(debugger_headers_usable folder result)
  set(${result} OFF PARENT_SCOPE)
  if(EXISTS "${folder}/cudadebugger.h" AND EXISTS "${folder}/cudacoredump.h")
    file(READ "${folder}/cudadebugger.h" header)
    string(REGEX MATCH "define +CUDBG_API_VERSION_MAJOR +([0-9]+)" match "${header}")
    set(major ${CMAKE_MATCH_1})
    string(REGEX MATCH "define +CUDBG_API_VERSION_MINOR +([0-9]+)" match "${header}")
    if("${major}.${CMAKE_MATCH_1}" VERSION_GREATER_EQUAL 12.9)
      set(${result} ON PARENT_SCOPE)
    endif()
  endif()
endfunction()

function(debugger_headers_find)
  set(folders ${CUDA_DEBUGGER_INCLUDE} $ENV{CUDA_DEBUGGER_INCLUDE})
  if(NOT folders)
    get_filename_component(folders "${CMAKE_CURRENT_LIST_DIR}/../.deps/include" ABSOLUTE)
    foreach(toolkit $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /opt/cuda /usr)
      list(APPEND folders ${toolkit}/extras/Debugger/include ${toolkit}/include)
    endforeach()
  endif()
  foreach(folder ${folders})
    debugger_headers_usable("${folder}" usable)
    if(usable)
      set(CUDA_DEBUGGER_INCLUDE "${folder}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "No cudadebugger.h and cudacoredump.h of CUDA 12.9 or later in: ${folders}\n"
    "Install NVIDIA's cuda-gdb-13-0 or conda-forge's cuda-gdb, and if need be set "
    "CUDA_DEBUGGER_INCLUDE to the folder that has them. In a checkout, run scripts/setup build.")
endfunction()

debugger_headers_find()
