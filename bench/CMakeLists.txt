# bin/sluice-bench, and the modules in lib/ that hold its peers. A module is left out, with a
# notice, when what it needs is missing.

# The C++ compiler has to be the C compiler's twin, or the process would hold two OpenMP runtimes.
if(NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  string(REGEX REPLACE "clang([^/]*)$" "clang++\\1" twin ${CMAKE_C_COMPILER})
  string(REGEX REPLACE "gcc([^/]*)$" "g++\\1" twin ${twin})
  if(NOT twin STREQUAL CMAKE_C_COMPILER)
    set(CMAKE_CXX_COMPILER ${twin} CACHE FILEPATH "C++ compiler")
  endif()
endif()
enable_language(CXX)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL CMAKE_C_COMPILER_ID)
  message(FATAL_ERROR "The benchmark needs CXX to be ${CMAKE_C_COMPILER_ID}, as CC is.")
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)

set(isas generic)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(isas x86-64-v4 x86-64-v3)
endif()
set(SLUICE_BENCH_ISAS "${isas}" CACHE STRING
    "Instruction sets for the host peers: any of x86-64-v4, x86-64-v3 and generic")
find_path(SLUICE_BENCH_CCCL thrust/version.h HINTS ${SLUICE_CCCL_PATH} PATHS /usr/local/cuda
          PATH_SUFFIXES include/cccl include cccl)
find_package(hwy 1.4 CONFIG QUIET)
set(SLUICE_BENCH_HIGHWAY ${hwy_FOUND})
find_path(SLUICE_BENCH_IPS4O ips4o.hpp)
find_library(SLUICE_BENCH_TBB tbb)
find_package(CUDAToolkit QUIET)
set(SLUICE_BENCH_NVCC ${CUDAToolkit_NVCC_EXECUTABLE})

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib)
set(relative_paths -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
if(SLUICE_BENCH_CCCL)
  list(APPEND relative_paths -ffile-prefix-map=${SLUICE_BENCH_CCCL}=cccl)
endif()
add_compile_options(-O3 -DNDEBUG -Wall -Wextra ${relative_paths})
include_directories(. ${PROJECT_SOURCE_DIR}/include)

add_library(sluice-bench-race STATIC race.c)
target_include_directories(sluice-bench-race INTERFACE .)
target_link_libraries(sluice-bench-race PUBLIC m)

link_libraries(OpenMP::OpenMP_CXX)

# In the order of the table.
set(workloads compaction scan argmax repeat top_k sums segments sorting ordering partition
              ranking moves chain)
list(TRANSFORM workloads REPLACE "(.+)" "workloads/\\1.cpp")
file(GLOB driver CONFIGURE_DEPENDS driver/*.cpp)
add_executable(sluice-bench ${driver} ${workloads})
target_link_libraries(sluice-bench PRIVATE sluice sluice-bench-race ${CMAKE_DL_LIBS})
target_link_options(sluice-bench PRIVATE -rdynamic)
configure_file(peers/numpy_peer.py ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sluice-bench-numpy.py COPYONLY)

function(add_bench_module name)
  add_library(sluice-bench-${name} MODULE ${ARGN})
  set_target_properties(sluice-bench-${name} PROPERTIES PREFIX "" LINKER_LANGUAGE CXX)
  add_dependencies(sluice-bench sluice-bench-${name})
endfunction()

# ---- Host peers ----

set(host_peers machine loops top_k reductions scatter assign by_key ordering standard)
list(TRANSFORM host_peers REPLACE "(.+)" "peers/host/\\1.cpp")
foreach(isa IN LISTS SLUICE_BENCH_ISAS)
  set(flags "")
  if(NOT isa STREQUAL generic)
    # Highway's AVX2 and AVX-512 targets also ask for AES and carry-less multiplication.
    set(flags -march=${isa} -maes -mpclmul -mprefer-vector-width=512)
  endif()
  add_bench_module(host-${isa} ${host_peers})
  target_compile_options(sluice-bench-host-${isa} PRIVATE ${flags})
  if(SLUICE_BENCH_HIGHWAY)
    target_sources(sluice-bench-host-${isa} PRIVATE peers/host/highway.cpp peers/host/vqsort.cpp)
    target_link_libraries(sluice-bench-host-${isa} PRIVATE hwy::hwy_contrib)
    set_property(TARGET sluice-bench-host-${isa} APPEND PROPERTY
                 INSTALL_RPATH $<TARGET_FILE_DIR:hwy::hwy_contrib>)
  endif()
  if(SLUICE_BENCH_IPS4O)
    target_sources(sluice-bench-host-${isa} PRIVATE peers/host/ips4o.cpp)
    target_include_directories(sluice-bench-host-${isa} SYSTEM PRIVATE ${SLUICE_BENCH_IPS4O})
    target_link_libraries(sluice-bench-host-${isa} PRIVATE atomic)
  endif()
  if(SLUICE_BENCH_CCCL AND SLUICE_BENCH_TBB)
    add_bench_module(thrust-${isa} peers/host/thrust.cpp)
    target_compile_options(sluice-bench-thrust-${isa} PRIVATE
                           ${flags} -DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP
                           -Wno-deprecated-declarations) # in libstdc++ 12's own stable_sort
    target_include_directories(sluice-bench-thrust-${isa} SYSTEM PRIVATE ${SLUICE_BENCH_CCCL})
    target_link_libraries(sluice-bench-thrust-${isa} PRIVATE ${SLUICE_BENCH_TBB})
  endif()
endforeach()

# ---- GPU peers ----

if(SLUICE_OFFLOAD)
  add_bench_module(offload peers/offload.cpp)
  target_link_libraries(sluice-bench-offload PRIVATE sluice_offload_nvptx)
  # A linter that parses this file as device code does not find the C++ headers by itself.
  list(TRANSFORM CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE headers)
  target_compile_options(sluice-bench-offload PRIVATE ${headers})
endif()

# Sets `objects` to what nvcc makes of the sources, for the newest architecture.
function(compile_cuda sources)
  set(architectures ${SLUICE_GPU_ARCHITECTURES})
  list(SORT architectures COMPARE NATURAL)
  list(GET architectures -1 newest)
  list(JOIN relative_paths "," host_flags)
  set(objects "")
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    list(APPEND objects ${name}.o)
    add_custom_command(
      OUTPUT ${name}.o DEPENDS ${source} DEPFILE ${name}.d
      COMMAND ${SLUICE_BENCH_NVCC} -c ${source} -o ${name}.o -MD -MF ${name}.d -std=c++17 -O3
              -DNDEBUG -DCCCL_DISABLE_NVTX -gencode arch=compute_${newest},code=sm_${newest}
              -I${SLUICE_BENCH_CCCL} -I${CMAKE_CURRENT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include
              -Xcompiler -fPIC,-fvisibility=hidden,-Wall,-Wextra,${host_flags} ${ARGN})
  endforeach()
  return(PROPAGATE objects)
endfunction()

function(add_bench_program name)
  add_executable(sluice-bench-${name} ${ARGN})
  set_property(TARGET sluice-bench-${name} PROPERTY LINK_LIBRARIES sluice sluice-bench-race)
endfunction()

set(workflows ${CMAKE_CURRENT_SOURCE_DIR}/programs/workflows.cu)
if(SLUICE_OFFLOAD AND TARGET CUDA::cudart_static AND SLUICE_BENCH_CCCL)
  file(GLOB sources CONFIGURE_DEPENDS peers/cuda/*.cu)
  compile_cuda("${sources}")
  add_bench_module(cuda ${objects})
  target_link_libraries(sluice-bench-cuda PRIVATE CUDA::cudart_static)

  compile_cuda(${workflows} --extended-lambda --fmad=false)
  add_bench_program(workflows-gpu ${objects})
  set_target_properties(sluice-bench-workflows-gpu PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(sluice-bench-workflows-gpu PRIVATE CUDA::cudart_static)
endif()

# ---- The other programs ----

add_bench_program(small programs/small.c)
if(TARGET sluice_mpi)
  file(GLOB sources CONFIGURE_DEPENDS programs/mpi/*.c)
  add_bench_program(mpi ${sources})
  target_link_libraries(sluice-bench-mpi PRIVATE sluice_mpi)
endif()
if(SLUICE_BENCH_CCCL)
  set_source_files_properties(${workflows} PROPERTIES LANGUAGE CXX)
  add_bench_program(workflows ${workflows})
  target_compile_options(sluice-bench-workflows PRIVATE
                         -ffp-contract=off -DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP)
  target_include_directories(sluice-bench-workflows SYSTEM PRIVATE ${SLUICE_BENCH_CCCL})
  target_link_libraries(sluice-bench-workflows PRIVATE OpenMP::OpenMP_CXX)
endif()
add_subdirectory(team)

foreach(need CCCL HIGHWAY IPS4O TBB NVCC)
  if(NOT SLUICE_BENCH_${need})
    message(STATUS "Sluice: the benchmark lacks the peers that need ${need}")
  endif()
endforeach()
