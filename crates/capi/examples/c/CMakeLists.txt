cmake_minimum_required(VERSION 3.20)
project(recompile LANGUAGES C)

find_package(relume 0.1 REQUIRED)

add_executable(recompile recompile.c)
target_link_libraries(recompile PRIVATE relume::shared)

add_executable(recompile-static recompile.c)
target_link_libraries(recompile-static PRIVATE relume::static)

option(RELUME_JIT "The library was built with the JIT" OFF)
if(RELUME_JIT)
  add_executable(emulator emulator.c)
  target_link_libraries(emulator PRIVATE relume::static)
endif()
