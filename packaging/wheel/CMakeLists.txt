# What scikit-build-core puts in a wheel: an installed tree, which pip unpacks into its prefix.
# The command is the program itself. A Python launcher would hand the job its own ignored signals.
cmake_minimum_required(VERSION 3.18)
project(warpspy_wheel LANGUAGES NONE)

set(WARPSPY_TREE "" CACHE PATH "An installed tree to pack; by default one is built for this machine")
if(NOT WARPSPY_TREE)
  set(WARPSPY_TREE ${PROJECT_BINARY_DIR}/tree)
  include(ExternalProject)
  ExternalProject_Add(warpspy SOURCE_DIR ${PROJECT_SOURCE_DIR}/../.. BUILD_ALWAYS ON
    CMAKE_ARGS -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE} -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
    INSTALL_COMMAND ${CMAKE_COMMAND} --install <BINARY_DIR> --strip --prefix ${WARPSPY_TREE})
endif()

install(DIRECTORY ${WARPSPY_TREE}/bin ${WARPSPY_TREE}/share DESTINATION ${SKBUILD_DATA_DIR}
  USE_SOURCE_PERMISSIONS)
# `pip install --target` drops a folder named lib.
install(DIRECTORY ${WARPSPY_TREE}/lib/ DESTINATION ${SKBUILD_DATA_DIR}/libexec
  USE_SOURCE_PERMISSIONS)
