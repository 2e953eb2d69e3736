find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "Sluice: no sluice_mpi, since there is no MPI")
  return()
endif()

add_library(sluice_mpi SHARED group.c)
target_compile_definitions(sluice_mpi PRIVATE _GNU_SOURCE)
target_link_libraries(sluice_mpi PUBLIC sluice MPI::MPI_C PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(sluice_mpi PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH ${beside})
install(TARGETS sluice_mpi EXPORT sluice)
