# warpspy_cubin(TARGET NAME SOURCE FLAG...): before TARGET is built, nvcc compiles SOURCE to
# NAME.cubin in the calling folder's build folder, which TARGET's code knows as CUBIN_FOLDER.
function(warpspy_cubin target name source)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.cubin)
  file(GLOB headers ${CMAKE_CURRENT_SOURCE_DIR}/*.cuh)
  add_custom_command(OUTPUT ${output}
    COMMAND ${NVCC} -cubin ${ARGN} -o ${output}
      ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source} ${headers} VERBATIM)
  target_sources(${target} PRIVATE ${output})
  target_compile_definitions(${target} PRIVATE CUBIN_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
endfunction()
