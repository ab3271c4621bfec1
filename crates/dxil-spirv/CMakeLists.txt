# Builds the library with cargo, and installs it as libdxil-spirv-c-shared.so with a pkg-config file.
cmake_minimum_required(VERSION 3.20)
project(relume-dxil-spirv LANGUAGES C)
include(GNUInstallDirs)

find_program(RELUME_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
set(RELUME_CARGO_PROFILE release CACHE STRING "The cargo profile to build with")
set(RELUME_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")
string(REGEX REPLACE "^dev$" debug profile_folder "${RELUME_CARGO_PROFILE}")

add_custom_target(relume_cargo ALL
  COMMAND "${RELUME_CARGO}" build --package relume-dxil-spirv --profile "${RELUME_CARGO_PROFILE}"
          --target-dir "${RELUME_CARGO_TARGET_DIR}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

install(PROGRAMS "${RELUME_CARGO_TARGET_DIR}/${profile_folder}/libdxil_spirv_c_shared.so"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}" RENAME libdxil-spirv-c-shared.so)
install(FILES dxil-spirv-c-shared.pc DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
