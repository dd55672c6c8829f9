# Toolchain for the tarball: this machine's compiler with an old glibc, and libraries built for it.
# `scripts/setup tarball` fetches them.
get_filename_component(prefix ${CMAKE_CURRENT_LIST_DIR}/../.deps/portable ABSOLUTE)
cmake_host_system_information(RESULT machine QUERY OS_PLATFORM)
set(CMAKE_SYSROOT ${prefix}/${machine}-conda-linux-gnu/sysroot)
set(CMAKE_LIBRARY_PATH ${prefix}/lib)
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${prefix}/include)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(WARPSPY_PORTABLE ON)

# Debian's gcc looks in the host's folders before the sysroot's, unless -B and -L say otherwise.
set(CMAKE_C_FLAGS_INIT -B${CMAKE_SYSROOT}/usr/lib64)
set(link -static-libgcc -L${CMAKE_SYSROOT}/usr/lib64 -L${CMAKE_SYSROOT}/lib64
  -Wl,-rpath-link,${CMAKE_SYSROOT}/lib64:${prefix}/lib)
list(JOIN link " " link)
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT ${link})
endforeach()
