if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(STATUS "Sluice: only the examples are tested, since the suite needs Linux")
  return()
endif()
find_library(CMOCKA_LIBRARY cmocka)
find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(MPFR_LIBRARY mpfr)
find_path(MPFR_INCLUDE_DIR mpfr.h)
if(NOT CMOCKA_LIBRARY OR NOT CMOCKA_INCLUDE_DIR OR NOT MPFR_LIBRARY OR NOT MPFR_INCLUDE_DIR)
  message(WARNING "The tests are not built: they need CMocka and MPFR (libcmocka-dev, libmpfr-dev).")
  return()
endif()
find_package(Threads REQUIRED)

if(SLUICE_STRICT)
  add_compile_options(-Werror -Wall -Wextra)
endif()

set(SLUICE_TEST_FLAGS "" CACHE STRING "Compiler flags for the tests alone, as a list")
add_compile_options(${SLUICE_TEST_FLAGS})

file(GLOB harness CONFIGURE_DEPENDS harness/*.c)
add_library(sluice_test_harness OBJECT ${harness})
target_include_directories(sluice_test_harness PUBLIC . ${CMOCKA_INCLUDE_DIR} PRIVATE ${MPFR_INCLUDE_DIR})
target_compile_definitions(sluice_test_harness PUBLIC _GNU_SOURCE WITH_OFFLOAD=$<BOOL:${SLUICE_OFFLOAD}>)
target_compile_options(sluice_test_harness PUBLIC -ffp-contract=off)
target_link_libraries(sluice_test_harness PUBLIC
  sluice ${CMOCKA_LIBRARY} ${MPFR_LIBRARY} Threads::Threads m ${CMAKE_DL_LIBS})

file(GLOB groups CONFIGURE_DEPENDS calls/*.c system/*.c)
add_executable(sluice-tests ${groups})
target_include_directories(sluice-tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sluice-tests PRIVATE sluice_test_harness)

add_executable(test-planted EXCLUDE_FROM_ALL planted/planted.c)
target_link_libraries(test-planted PRIVATE sluice Threads::Threads)

# add_suite(name LABELS label... COMMAND command... [ENVIRONMENT setting...] [CONFIGURATIONS name])
function(add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" "LABELS;COMMAND;ENVIRONMENT;CONFIGURATIONS")
  add_test(NAME ${name} COMMAND ${suite_COMMAND} CONFIGURATIONS ${suite_CONFIGURATIONS})
  # Tests ask for impossible allocations, which a sanitizer would otherwise make fatal.
  set(may_fail "_OPTIONS=string_append::allocator_may_return_null=1")
  set_tests_properties(${name} PROPERTIES
    LABELS "${suite_LABELS}"
    ENVIRONMENT "${suite_ENVIRONMENT}"
    ENVIRONMENT_MODIFICATION "ASAN${may_fail};TSAN${may_fail}"
    SKIP_RETURN_CODE 77
    TIMEOUT 900)
endfunction()

set(on_host ENVIRONMENT SLUICE_BACKEND=host)
set(on_gpu --skip-if-no-gpu ENVIRONMENT SLUICE_BACKEND=gpu)

# A program with target regions of its own, compiled with the flags of `openmp`.
function(add_mapped_program name openmp)
  add_executable(${name} mapped/mapped.c)
  target_link_libraries(${name} PRIVATE sluice_test_harness ${openmp})
endfunction()

# ---- The host ----

foreach(isa portable neon avx2 avx512)
  add_suite(host-${isa} LABELS host COMMAND sluice-tests ${on_host} SLUICE_ISA=${isa})
endforeach()
add_suite(host-deferred LABELS host COMMAND sluice-tests ${on_host} SLUICE_TEST_DEFER=1
          SLUICE_TEST_EFFORT=10)
add_suite(host-large LABELS large COMMAND sluice-tests large ${on_host} CONFIGURATIONS large)

add_mapped_program(test-mapped-host OpenMP::OpenMP_C)
target_compile_definitions(test-mapped-host PRIVATE WITHOUT_DEVICES)
add_suite(host-mapped LABELS host COMMAND test-mapped-host ${on_host} OMP_TARGET_OFFLOAD=disabled)

include(CheckLanguage)
check_language(CXX)
set(header_languages c)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  list(APPEND header_languages cpp)
endif()
foreach(language ${header_languages})
  add_executable(test-header-${language} header/header.${language})
  set_target_properties(test-header-${language} PROPERTIES
    C_EXTENSIONS OFF CXX_EXTENSIONS OFF CXX_STANDARD 11)
  target_compile_options(test-header-${language} PRIVATE -Werror -Wall -Wextra -Wpedantic)
  target_link_libraries(test-header-${language} PRIVATE sluice)
  add_suite(header-${language} LABELS host COMMAND test-header-${language} ${on_host})
endforeach()

foreach(swapped "0.5, SLUICE_GT" "1, SLUICE_GT")
  string(MAKE_C_IDENTIFIER "swapped_${swapped}" name)
  add_suite(header-${name} LABELS host
            COMMAND ${CMAKE_C_COMPILER} -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
                    "-DSWAPPED=${swapped}" ${CMAKE_CURRENT_SOURCE_DIR}/header/header.c)
  set_tests_properties(header-${name} PROPERTIES PASS_REGULAR_EXPRESSION "error.*comparison goes first")
endforeach()

add_subdirectory(team)

if(SLUICE_OFFLOAD)
  add_subdirectory(emulator)
  set(on_emulator ENVIRONMENT SLUICE_BACKEND=gpu LD_LIBRARY_PATH=${SLUICE_EMULATOR_DIR})
endif()

# ---- Other interfaces, on each back end ----

# Open MPI's settings for more ranks than cores, for root, and for a quick start on one machine.
set(under_mpi PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_rmaps_base_oversubscribe=1
              OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
              OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1 OMP_WAIT_POLICY=passive)

add_subdirectory(callers)
if(TARGET sluice_fortran)
  add_subdirectory(fortran)
endif()
if(TARGET sluice_mpi)
  add_subdirectory(mpi)
endif()

# ---- The GPU ----

add_suite(gpu LABELS gpu COMMAND sluice-tests ${on_gpu})
add_suite(gpu-openmp LABELS gpu COMMAND sluice-tests ${on_gpu} SLUICE_LAUNCH=openmp)
add_suite(gpu-deferred LABELS gpu COMMAND sluice-tests ${on_gpu} SLUICE_TEST_DEFER=1)
add_suite(gpu-large LABELS large COMMAND sluice-tests large ${on_gpu} CONFIGURATIONS large)
add_suite(gpu-soak LABELS soak COMMAND sluice-tests soak ${on_gpu} CONFIGURATIONS soak)
set_tests_properties(host-large gpu-large gpu-soak PROPERTIES RUN_SERIAL ON)
if(NOT SLUICE_OFFLOAD)
  return()
endif()

add_mapped_program(sluice-test-mapped sluice_offload_nvptx)
add_suite(gpu-mapped LABELS gpu COMMAND sluice-test-mapped ${on_gpu})

# ---- The GPU's kernels on the x86_64 offload device ----

add_suite(emulator LABELS emulator COMMAND sluice-tests ${on_emulator} SLUICE_TEST_EFFORT=20)
add_suite(emulator-deferred LABELS emulator COMMAND sluice-tests "*match*" starvation ${on_emulator}
          SLUICE_TEST_DEFER=1 SLUICE_TEST_EFFORT=20)
add_suite(emulator-openmp LABELS emulator COMMAND sluice-tests "*_a_plain_*" deferred cuda_program
          ${on_emulator} SLUICE_LAUNCH=openmp SLUICE_TEST_EFFORT=5)

add_mapped_program(test-mapped-x86 sluice_offload_x86)
add_suite(emulator-mapped LABELS emulator COMMAND test-mapped-x86 ${on_emulator} MOCK_GPU_COUNT=4)
