# Looks for what the native code needs. It sets `obstacle` to what is wrong, if anything is, and
# `own_target` to this processor's best instruction set, unless the build is for another machine.

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  unset(CMAKE_CXX_COMPILER CACHE)  # The next build looks again.
  set(obstacle "no working C++ compiler was found")
  if(NOT "$ENV{CXX}" STREQUAL "")
    set(obstacle "the compiler CXX=$ENV{CXX} does not work")
  endif()
  return()
endif()

enable_language(CXX)
set(compiler "the compiler ${CMAKE_CXX_COMPILER}")
if(MSVC)
  set(obstacle "${compiler} is MSVC or takes its flags, and the kernels need GCC or clang++")
  return()
endif()

set(probe ${CMAKE_BINARY_DIR}/probe ${CMAKE_CURRENT_LIST_DIR}/probe.cpp CXX_STANDARD 17)
if(CMAKE_CROSSCOMPILING OR NOT processor STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  try_compile(is_fit ${probe} OUTPUT_VARIABLE log)
else()
  try_run(status is_fit ${probe} COMPILE_OUTPUT_VARIABLE log RUN_OUTPUT_VARIABLE own_target)
endif()
if(NOT is_fit)
  string(REGEX MATCH "error[: ][^\n]*" complaint "${log}")
  set(obstacle "${compiler} is unfit (${complaint})")
  return()
endif()

find_package(Python COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  set(obstacle "Python's C headers were not found (Debian has them in python3-dev)")
endif()
