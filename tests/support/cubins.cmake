# warpspy_cubin(TARGET NAME SOURCE FLAG...): before TARGET is built, nvcc compiles SOURCE to
# NAME.cubin in the calling folder's build folder, which TARGET's code knows as CUBIN_FOLDER.
function(warpspy_cubin target name source)
  file(GLOB headers ${CMAKE_CURRENT_SOURCE_DIR}/*.cuh)
  warpspy_cuda_output(${target} ${name}.cubin "${source};${headers}" ${NVCC} -cubin ${ARGN}
    -o ${CMAKE_CURRENT_BINARY_DIR}/${name}.cubin ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  target_compile_definitions(${target} PRIVATE CUBIN_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

# warpspy_cuda_output(TARGET FILE INPUTS COMMAND...): one of the toolkit's programs makes FILE, or
# it is copied from the finished build that WARPSPY_CUBINS_FROM names.
function(warpspy_cuda_output target file inputs)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${file})
  set(command ${ARGN})
  if(WARPSPY_CUBINS_FROM)
    file(RELATIVE_PATH inputs ${PROJECT_BINARY_DIR} ${output})
    set(inputs ${WARPSPY_CUBINS_FROM}/${inputs})
    set(command ${CMAKE_COMMAND} -E copy ${inputs} ${output})
  endif()
  add_custom_command(OUTPUT ${output} COMMAND ${command} DEPENDS ${inputs} VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
