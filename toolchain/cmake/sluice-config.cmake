# find_package(sluice [COMPONENTS fortran mpi]) defines sluice::sluice, and sluice::COMPONENT for
# each component. Only the components that are asked for need anything else on the system.
include(${CMAKE_CURRENT_LIST_DIR}/sluice-targets.cmake)

if(TARGET sluice::fortran)
  set(sluice_fortran_FOUND TRUE)
endif()
if(TARGET sluice::mpi AND "mpi" IN_LIST sluice_FIND_COMPONENTS)
  enable_language(C) # without which FindMPI has no MPI::MPI_C for a C++ project
  find_package(MPI QUIET COMPONENTS C)
  set(sluice_mpi_FOUND ${MPI_C_FOUND})
endif()

foreach(sluice_component IN LISTS sluice_FIND_COMPONENTS)
  if(sluice_FIND_REQUIRED_${sluice_component} AND NOT sluice_${sluice_component}_FOUND)
    set(sluice_FOUND FALSE)
    if(TARGET sluice::${sluice_component})
      set(sluice_NOT_FOUND_MESSAGE "The component mpi needs an MPI. Put its mpicc on the PATH.")
    else()
      set(sluice_NOT_FOUND_MESSAGE "This Sluice was built without the component ${sluice_component}.")
    endif()
  endif()
endforeach()
