# Everything lands in build/tests/standin. The debugger's library and NVML have folders of their
# own, so that a test can leave them off the search path.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB sources CONFIGURE_DEPENDS model.c inject.c driver/*.c debugger/*.c gpu/*.c)
add_library(standin_driver SHARED ${sources})
target_include_directories(standin_driver SYSTEM PRIVATE ${CUDA_DEBUGGER_INCLUDE})
target_link_libraries(standin_driver PRIVATE warpspy_snapshot)
# Like the real one's, its resolver hands out its own functions whatever is preloaded.
target_link_options(standin_driver PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete
  LINKER:--exclude-libs,ALL)
set_target_properties(standin_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(standin_debugger SHARED empty.c)
set_target_properties(standin_debugger PROPERTIES OUTPUT_NAME cudadebugger SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/debugger)

add_library(standin_cupti SHARED cupti.c)
target_link_libraries(standin_cupti PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(standin_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(mock_nvml SHARED nvml/nvml.c)
set_target_properties(mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nvml)

add_library(standin_interposer SHARED interposer.c)
target_link_libraries(standin_interposer PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(standin_interposer PROPERTIES OUTPUT_NAME interposer
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# A profiler plugin of the job's own.
add_library(other_nccl_plugin MODULE plugin/plugin.c)
set_target_properties(other_nccl_plugin PROPERTIES OUTPUT_NAME nccl-profiler
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugin)

file(GLOB sources CONFIGURE_DEPENDS target/*.c)
add_library(standin_script OBJECT ${sources})
# As the CUDA runtime is built, so that its frames cannot be unwound without that register.
target_compile_options(standin_script PRIVATE -fno-omit-frame-pointer)
target_link_libraries(standin_script PUBLIC m)
add_executable(standin_target target/link/none.c)
add_executable(standin_target_linked target/link/all.c)
target_link_libraries(standin_target PRIVATE standin_script warpspy_snapshot)
target_link_libraries(standin_target_linked PRIVATE standin_script warpspy_snapshot standin_driver)

add_custom_target(standin ALL)
add_dependencies(standin standin_target standin_target_linked standin_debugger standin_cupti
  mock_nvml standin_interposer other_nccl_plugin)

if(WARPSPY_TESTS)
  add_subdirectory(check)
endif()
