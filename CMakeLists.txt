cmake_minimum_required(VERSION 3.20)
project(aapi_random LANGUAGES CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(package ${CMAKE_CURRENT_SOURCE_DIR}/aapi_random)
set(native ${package}/backends/cpu/native)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(all_targets baseline avx2 avx512)
else()
  set(all_targets baseline)
endif()
set(AR_TARGETS ${all_targets} CACHE STRING "The instruction sets to build; baseline is required")

# Contraction would change the bits. The other two flags change no value.
set(common_flags -ffp-contract=off -fno-math-errno -fno-trapping-math)
list(APPEND common_flags -Wall -Wdouble-promotion -Wno-psabi -Wno-maybe-uninitialized
     -Wno-bitwise-instead-of-logical -Wno-unknown-warning-option)
set(avx2_flags -mavx2 -mfma -mpopcnt -DAR_REGISTER_BYTES=32)
set(avx512_flags -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mpopcnt -DAR_REGISTER_BYTES=64)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(baseline_flags -DAR_REGISTER_BYTES=16)
endif()

# Each header in kernels/<folder> gets a source file that hands it to `register_function`, which
# the driver's header defines. So a new distribution needs no line here.
function(add_kernels folder driver_header register_function)
  file(GLOB headers CONFIGURE_DEPENDS ${package}/kernels/${folder}/*.h)
  foreach(header ${headers})
    get_filename_component(name ${header} NAME_WE)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${folder}/${name}.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT [[
#include "@driver_header@"
#include "kernels/@folder@/@name@.h"
static const bool @folder@_@name@ = ar::@register_function@<ar::@folder@::@name@>("@name@");
]] @ONLY)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
    list(APPEND sources ${source})
  endforeach()
  set(sources ${sources} PARENT_SCOPE)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS ${native}/*.cpp)
set_source_files_properties(${native}/permutation.cpp ${native}/splits.cpp PROPERTIES UNITY_GROUP samplers)
add_kernels(samplers sampling.h register_sampler)
add_kernels(densities densities.h register_density)

foreach(target ${AR_TARGETS})
  nanobind_add_module(_${target} NOMINSIZE NOSTRIP NB_DOMAIN aapi_random ${sources})
  target_include_directories(_${target} PRIVATE ${package} ${native})
  target_compile_definitions(_${target} PRIVATE AR_MODULE_NAME=_${target})
  target_compile_options(_${target} PRIVATE ${common_flags} ${${target}_flags})
  target_link_libraries(_${target} PRIVATE Threads::Threads)
  # With CMAKE_UNITY_BUILD, the headers of a folder share the code that they have in common.
  set_target_properties(_${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  install(TARGETS _${target} LIBRARY DESTINATION aapi_random/backends/cpu)
endforeach()
