# The CLI finds the agent at ../lib, so the layout is fixed and only the prefix varies.
install(TARGETS warpspy warpspy_agent RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  DESTINATION share/doc/warpspy OPTIONAL)
install(FILES Dockerfile kubernetes.yaml DESTINATION share/doc/warpspy/packaging OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/warpspy)

# The man page and the completions are written from the command table, so they cannot drift.
warpspy_sources(sources)
add_executable(warpspy_manual ${sources})
target_link_libraries(warpspy_manual PRIVATE warpspy_ctl)
set_target_properties(warpspy_manual PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

function(warpspy_manual form folder name)
  set(file ${PROJECT_BINARY_DIR}/${folder}/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  add_custom_command(OUTPUT ${file} COMMAND warpspy_manual ${form} ${file} DEPENDS warpspy_manual)
  add_custom_target(warpspy_${form} ALL DEPENDS ${file})
endfunction()

warpspy_manual(man share/man/man1 warpspy.1)
warpspy_manual(bash share/bash-completion/completions warpspy)
warpspy_manual(zsh share/zsh/site-functions _warpspy)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man ${PROJECT_BINARY_DIR}/share/bash-completion
  DESTINATION share)
# Under /usr, Debian's zsh looks only in vendor-completions. The prefix is chosen at install time.
install(CODE [[
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES "/usr/?$")
    set(zsh_folder vendor-completions)
  endif()]])
install(FILES ${PROJECT_BINARY_DIR}/share/zsh/site-functions/_warpspy
  DESTINATION share/zsh/\${zsh_folder})

if(WARPSPY_PORTABLE)
  # In a wheel, lib is named libexec.
  set_target_properties(warpspy PROPERTIES
    INSTALL_RPATH "$ORIGIN/../lib/warpspy;$ORIGIN/../libexec/warpspy")
  set_target_properties(warpspy_agent PROPERTIES INSTALL_RPATH $ORIGIN/warpspy)
  set_target_properties(warpspy_manual PROPERTIES INSTALL_RPATH ${CMAKE_LIBRARY_PATH})

  # The C++ runtime's demangler alone, under a name of our own: a whole libstdc++.so.6 that the
  # agent had loaded would also stand in for the job's.
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libstdc++.a
    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(TOUCH ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  add_library(warpspy-demangle MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  target_link_libraries(warpspy-demangle PRIVATE -Wl,-z,defs,-u,__cxa_demangle ${runtime})
  install(TARGETS warpspy-demangle DESTINATION lib/warpspy)
elseif(EXISTS /usr/share/doc/libjson-c-dev/copyright)
  # json-c is linked in, and its licence asks for its notice to travel with it.
  get_filename_component(notice /usr/share/doc/libjson-c-dev/copyright REALPATH)
  install(FILES ${notice} DESTINATION share/doc/warpspy/licenses/json-c)
endif()

set(CPACK_PACKAGE_CONTACT "The warpspy project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "says why a CUDA job hangs, without ptrace")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A preloaded agent and a command-line tool that dump warps, set
breakpoints and diagnose hangs in a running CUDA program.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libstdc++6) # loaded on first use, to demangle
set(CPACK_STRIP_FILES ON)
include(CPack)
