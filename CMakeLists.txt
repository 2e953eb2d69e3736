cmake_minimum_required(VERSION 3.25)
project(sluice VERSION 0.1.0 LANGUAGES C)

option(SLUICE_TESTS "Build the tests, which need CMocka and MPFR" ${PROJECT_IS_TOP_LEVEL})
option(SLUICE_BENCH "Build the benchmark and its peers" OFF)
option(SLUICE_FORTRAN "Build the Fortran module, if there is a Fortran compiler" ${PROJECT_IS_TOP_LEVEL})
option(SLUICE_MPI "Build sluice_mpi, if there is an MPI" ${PROJECT_IS_TOP_LEVEL})
option(SLUICE_STRICT "Compile the library with strict warnings, as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
find_package(OpenMP REQUIRED)
include(toolchain/cmake/Offload.cmake)
enable_testing()

add_subdirectory(src)
add_subdirectory(examples)
if(SLUICE_BENCH) # before the tests, because it chooses the C++ compiler
  add_subdirectory(bench)
endif()
if(SLUICE_TESTS)
  add_subdirectory(tests)
endif()
include(toolchain/cmake/Package.cmake)
