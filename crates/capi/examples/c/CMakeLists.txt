cmake_minimum_required(VERSION 3.20)
project(recompile LANGUAGES C)

find_package(relume 0.1 REQUIRED)

add_executable(recompile recompile.c)
target_link_libraries(recompile PRIVATE relume::shared)

add_executable(recompile-static recompile.c)
target_link_libraries(recompile-static PRIVATE relume::static)
