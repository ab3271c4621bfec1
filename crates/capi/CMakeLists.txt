# Builds librelume with cargo, and installs it with its header, a CMake package and a pkg-config file.
# A project may also add this folder with add_subdirectory or FetchContent. Both ways give relume::shared and
# relume::static.
cmake_minimum_required(VERSION 3.20)

find_program(RELUME_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
execute_process(
  COMMAND "${RELUME_CARGO}" metadata --format-version 1 --no-deps
  WORKING_DIRECTORY "${CMAKE_CURRENT_LIST_DIR}"
  OUTPUT_VARIABLE metadata COMMAND_ERROR_IS_FATAL ANY)
# Every crate of the workspace has the same version.
string(JSON version GET "${metadata}" packages 0 version)
project(relume VERSION "${version}" LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

option(RELUME_JIT "Build the JIT for Arm code, which needs x86-64 Linux" OFF)
set(RELUME_CARGO_PROFILE release CACHE STRING "The cargo profile to build with")
set(RELUME_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")
string(REGEX REPLACE "^dev$" debug profile_folder "${RELUME_CARGO_PROFILE}")
set(built "${RELUME_CARGO_TARGET_DIR}/${profile_folder}")

set(shared_name "${CMAKE_SHARED_LIBRARY_PREFIX}relume${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(static_name "${CMAKE_STATIC_LIBRARY_PREFIX}relume${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(libraries "${built}/${static_name}")
# What Rust's standard library needs in a static link.
if(WIN32)
  set(system_libraries ntdll userenv ws2_32 dbghelp)
  set(shared_folder "${CMAKE_INSTALL_BINDIR}")
  list(APPEND libraries "${built}/relume.dll.lib")
else()
  set(system_libraries pthread m ${CMAKE_DL_LIBS})
  set(shared_folder "${CMAKE_INSTALL_LIBDIR}")
endif()

if(RELUME_JIT)
  set(features --features aarch64)
  install(FILES include/relume_arm.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
endif()

add_custom_target(relume_cargo ALL
  COMMAND "${RELUME_CARGO}" build --package relume-capi --profile "${RELUME_CARGO_PROFILE}"
          --target-dir "${RELUME_CARGO_TARGET_DIR}" ${features}
  BYPRODUCTS "${built}/${shared_name}" ${libraries}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

include(cmake/relume-targets.cmake)
relume_import("${PROJECT_SOURCE_DIR}/include" "${built}/${shared_name}" "${built}/${static_name}"
              "${system_libraries}" GLOBAL)
add_dependencies(relume::shared relume_cargo)
add_dependencies(relume::static relume_cargo)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/relume")
configure_package_config_file(cmake/relume-config.cmake.in relume-config.cmake
  INSTALL_DESTINATION "${package_folder}"
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR shared_folder)
write_basic_package_version_file(relume-config-version.cmake COMPATIBILITY SameMinorVersion)

# The pkg-config file finds the header from its own place, so the prefix can be chosen at install time.
file(RELATIVE_PATH path_to_header "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN system_libraries " -l" system_flags)
configure_file(cmake/relume.pc.in relume.pc @ONLY)

install(FILES include/relume.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(PROGRAMS "${built}/${shared_name}" DESTINATION "${shared_folder}")
install(FILES ${libraries} DESTINATION "${CMAKE_INSTALL_LIBDIR}")
install(FILES "${PROJECT_BINARY_DIR}/relume.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES cmake/relume-targets.cmake "${PROJECT_BINARY_DIR}/relume-config.cmake"
              "${PROJECT_BINARY_DIR}/relume-config-version.cmake"
        DESTINATION "${package_folder}")
