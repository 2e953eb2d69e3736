find_package(MPI REQUIRED QUIET COMPONENTS C)
add_executable(sluice-test-mpi world.c results.c failures.c moves.c large.c)
target_link_libraries(sluice-test-mpi PRIVATE sluice_test_harness sluice_mpi)

function(add_mpi_suite label ranks)
  add_suite(${label}-mpi-${ranks} LABELS ${label} COMMAND ${MPIEXEC_EXECUTABLE}
            ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:sluice-test-mpi> ${ARGN} ${under_mpi})
endfunction()

foreach(ranks RANGE 1 5)
  add_mpi_suite(host ${ranks} ${on_host} SLUICE_TEST_EFFORT=25 SLUICE_TEST_SEED=${ranks})
endforeach()
add_mpi_suite(gpu 3 ${on_gpu})
add_mpi_suite(large 2 large CONFIGURATIONS large ENVIRONMENT)
set_tests_properties(large-mpi-2 PROPERTIES RUN_SERIAL ON)
if(SLUICE_OFFLOAD)
  add_mpi_suite(emulator 3 ${on_emulator} SLUICE_TEST_EFFORT=15)
endif()
