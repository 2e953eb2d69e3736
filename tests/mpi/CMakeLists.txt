find_package(MPI REQUIRED QUIET COMPONENTS C)
add_executable(sluice-test-mpi world.c results.c failures.c)
target_link_libraries(sluice-test-mpi PRIVATE sluice_test_harness sluice_mpi)

# Open MPI's settings for more ranks than cores, for root, and for a quick start on one machine.
set(launch PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_rmaps_base_oversubscribe=1
           OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
           OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1 OMP_WAIT_POLICY=passive)

function(add_mpi_suite label ranks)
  add_suite(${label}-mpi-${ranks} LABELS ${label} COMMAND ${MPIEXEC_EXECUTABLE}
            ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:sluice-test-mpi> ${ARGN} ${launch})
endfunction()

foreach(ranks RANGE 1 5)
  add_mpi_suite(host ${ranks} ${on_host} SLUICE_TEST_EFFORT=25 SLUICE_TEST_SEED=${ranks})
endforeach()
add_mpi_suite(gpu 3 ${on_gpu})
if(SLUICE_OFFLOAD)
  add_mpi_suite(emulator 3 ${on_emulator} SLUICE_TEST_EFFORT=15)
endif()
