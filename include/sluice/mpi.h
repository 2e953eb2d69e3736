// The calls of sluice/global.h over MPI. Link with libsluice_mpi as well as libsluice.
#ifndef SLUICE_MPI_H
#define SLUICE_MPI_H

#include "global.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

// The ranks of an intracommunicator, for as long as it lives. The calls use only its collectives,
// and a duplicate that the first migrate or sort makes and leaves with it, so they meet none of
// your messages. They refuse the group of any other communicator.
SLUICE_API sluice_group sluice_mpi(MPI_Comm communicator);

// The same for a Fortran handle.
SLUICE_API sluice_group sluice_mpi_from_fortran(MPI_Fint communicator);

#ifdef __cplusplus
}
#endif

#endif
