cmake_minimum_required(VERSION 3.20)
project(aapi_random LANGUAGES NONE)

set(AR_TARGETS all CACHE STRING "The instruction sets to build: all, own, or a list")
option(AR_REQUIRE_KERNELS "Fail where the kernels cannot be built" ON)

set(processor ${CMAKE_SYSTEM_PROCESSOR})
if(CMAKE_OSX_ARCHITECTURES)
  set(processor ${CMAKE_OSX_ARCHITECTURES})
endif()

if(CMAKE_CURRENT_BINARY_DIR STREQUAL CMAKE_BINARY_DIR)
  include(cmake/toolchain.cmake)
endif()
if(obstacle AND AR_REQUIRE_KERNELS)
  message(FATAL_ERROR "The kernels cannot be built: ${obstacle}")
elseif(obstacle)
  # _engine/uncompiled.py tells the user.
  message(WARNING "Installing without kernels: ${obstacle}")
  file(WRITE ${CMAKE_BINARY_DIR}/obstacle.txt "${obstacle}")
  install(FILES ${CMAKE_BINARY_DIR}/obstacle.txt DESTINATION aapi_random/_engine)
  return()
endif()

find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

# Each isolated build wipes the top CMakeFiles folder and has nanobind at a new path. So that it
# compiles only what has changed, the rest of this file runs in a subfolder, on a copy of nanobind.
if(SKBUILD AND CMAKE_CURRENT_BINARY_DIR STREQUAL CMAKE_BINARY_DIR)
  cmake_path(GET nanobind_DIR PARENT_PATH installed)
  file(GLOB_RECURSE names RELATIVE ${installed} ${installed}/*)
  foreach(name ${names})
    configure_file(${installed}/${name} nanobind/${name} COPYONLY)
  endforeach()
  set(nanobind_DIR ${CMAKE_BINARY_DIR}/nanobind/cmake)
  add_subdirectory(. modules)
  return()
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(package ${CMAKE_CURRENT_SOURCE_DIR}/aapi_random)
set(native ${package}/backends/cpu/native)

set(all_targets baseline)
if(processor MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND all_targets avx2 avx512)
endif()
string(REPLACE "," ";" targets "${AR_TARGETS}")
if(targets STREQUAL "own" AND own_target IN_LIST all_targets)
  set(targets ${own_target})
elseif(targets MATCHES "^(own|all|)$")
  set(targets ${all_targets})
endif()

# Contraction would change the bits. The other two flags change no value.
set(common_flags -ffp-contract=off -fno-math-errno -fno-trapping-math)
# A short loop that straddles a cache line can take twice as long.
list(APPEND common_flags -falign-loops=32)
list(APPEND common_flags -Wall -Wdouble-promotion -Wno-psabi -Wno-maybe-uninitialized
     -Wno-bitwise-instead-of-logical -Wno-unknown-warning-option)
set(avx2_flags -mavx2 -mfma -mpopcnt -DAR_REGISTER_BYTES=32)
set(avx512_flags -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mpopcnt -DAR_REGISTER_BYTES=64)
# GCC 12 warns about its own AVX-512 intrinsics.
list(APPEND avx512_flags -Wno-uninitialized)
if(processor MATCHES "^(aarch64|arm64|ARM64)$")
  set(baseline_flags -DAR_REGISTER_BYTES=16)
endif()

# Each header in kernels/<folder> that declares a kernel of its own name gets a source file, which
# registers it with a call that the driver's header defines. So a new kernel needs no line here.
function(add_kernels folder driver_header registration)
  file(GLOB headers CONFIGURE_DEPENDS ${package}/kernels/${folder}/*.h)
  foreach(header ${headers})
    get_filename_component(name ${header} NAME_WE)
    file(STRINGS ${header} declarations REGEX "(struct|using) ${name} ")
    if(NOT declarations)
      continue()
    endif()
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${folder}/${name}.cpp)
    string(CONFIGURE ${registration} call @ONLY)
    file(CONFIGURE OUTPUT ${source} CONTENT [[
#include "@driver_header@"
#include "kernels/@folder@/@name@.h"
static const bool @folder@_@name@ = ar::@call@;
]] @ONLY)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
    list(APPEND sources ${source})
  endforeach()
  set(sources ${sources} PARENT_SCOPE)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS ${native}/*.cpp)
set_source_files_properties(${native}/permutation.cpp ${native}/splits.cpp ${native}/weighted.cpp
  PROPERTIES UNITY_GROUP samplers)
add_kernels(samplers sampling.h [[register_sampler<ar::samplers::@name@>("@name@")]])
add_kernels(special map.h
  [[maps::register_kernel<ar::special::@name@<float>, ar::special::@name@<double>>("special/@name@")]])

# The laws' short lists of formulas to compile. All others run on the tile evaluator.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/formulas)
file(GLOB_RECURSE traced ${package}/_formulas/*.py ${package}/special/*.py ${package}/stats/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${traced})
execute_process(
  COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/cmake/compile_formulas.py ${generated}
  COMMAND_ERROR_IS_FATAL ANY)
file(GLOB formulas ${generated}/*.cpp)
# On such long functions, GCC would spend a quarter of its time on these two analyses.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(${formulas} PROPERTIES
    COMPILE_OPTIONS "-fno-tree-vrp;--param=sccvn-max-alias-queries-per-access=30")
endif()
list(APPEND sources ${formulas})

# Its scalar code gains nothing from the longer passes of -O3.
set_source_files_properties(${native}/scalar.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

# These are short, and would each spend most of their time on the same headers.
set_source_files_properties(
  ${native}/broadcast.cpp ${native}/extremes.cpp ${native}/logsumexp_launch.cpp
  ${native}/map_elements.cpp ${native}/map_launch.cpp ${native}/map_rows.cpp
  ${native}/map_streams.cpp PROPERTIES UNITY_GROUP map_and_reduce)
set_source_files_properties(
  ${native}/derived_keys.cpp ${native}/launches.cpp ${native}/sampling_job.cpp ${native}/stream.cpp
  ${native}/threads.cpp ${native}/tile.cpp ${native}/workspace.cpp ${native}/sobol.cpp
  PROPERTIES UNITY_GROUP jobs)

nanobind_add_module(_native NOMINSIZE NOSTRIP NB_DOMAIN aapi_random ${package}/_engine/native/module.cpp)
target_include_directories(_native PRIVATE ${package})
target_compile_options(_native PRIVATE ${common_flags})
install(TARGETS _native LIBRARY DESTINATION aapi_random/_engine)

foreach(target ${targets})
  if(NOT target IN_LIST all_targets)
    message(FATAL_ERROR "${target} is none of all, own and the instruction sets ${all_targets}")
  endif()
  nanobind_add_module(_${target} NOMINSIZE NOSTRIP NB_DOMAIN aapi_random ${sources})
  target_include_directories(_${target} PRIVATE ${package} ${native})
  target_compile_definitions(_${target} PRIVATE AR_MODULE_NAME=_${target})
  target_compile_options(_${target} PRIVATE ${common_flags} ${${target}_flags})
  target_link_libraries(_${target} PRIVATE Threads::Threads)
  # With CMAKE_UNITY_BUILD, the headers of a folder share the code that they have in common.
  set_target_properties(_${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  install(TARGETS _${target} LIBRARY DESTINATION aapi_random/backends/cpu)
endforeach()
