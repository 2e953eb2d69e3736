if(NOT TARGET sluice_mpi)
  return()
endif()
find_package(MPI REQUIRED QUIET COMPONENTS C)
set(compare ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sluice-compare-ranks) # where a bundle finds it
configure_file(compare-ranks ${compare} COPYONLY)

function(add_ranks_program name openmp)
  add_executable(${name} ranks.c)
  target_link_libraries(${name} PRIVATE sluice_mpi ${openmp})
endfunction()

function(add_ranks_comparison label program ranks)
  set(name ${label}-example-particle-in-cell-mpi)
  add_test(NAME ${name} COMMAND ${compare} $<TARGET_FILE:sluice-example-particle-in-cell>
                                $<TARGET_FILE:${program}> ${ranks} ${MPIEXEC_EXECUTABLE})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 ENVIRONMENT "${ARGN}")
endfunction()

set(program sluice-example-particle-in-cell-mpi)
add_ranks_program(${program} $<IF:$<BOOL:${SLUICE_OFFLOAD}>,sluice_offload_nvptx,OpenMP::OpenMP_C>)
add_ranks_comparison(host ${program} "1 2 3 4 5" SLUICE_BACKEND=host OMPI_MCA_pml=ob1)
if(SLUICE_OFFLOAD)
  add_ranks_comparison(gpu ${program} "1 2 3 4 5" SLUICE_BACKEND=gpu)
endif()
