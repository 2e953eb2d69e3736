enable_language(Fortran)
file(GLOB sources CONFIGURE_DEPENDS *.f90)

# The intrinsics' results have to match exactly, so reals are compared with ==.
function(add_fortran_program name)
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES Fortran_MODULE_DIRECTORY ${name})
  target_compile_options(${name} PRIVATE -std=f2018 -Wno-compare-reals ${ARGN})
  target_link_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE sluice_fortran)
endfunction()

# The optimiser must not lose a write that a call makes in place.
add_fortran_program(sluice-test-fortran -O1 -fstrict-aliasing -fopenmp)
add_fortran_program(test-fortran-serial -O0 -fcheck=bounds)

add_suite(host-fortran LABELS host COMMAND sluice-test-fortran ${on_host})
add_suite(host-fortran-serial LABELS host COMMAND test-fortran-serial ${on_host})
add_suite(gpu-fortran LABELS gpu COMMAND sluice-test-fortran ${on_gpu})
if(SLUICE_OFFLOAD)
  add_suite(emulator-fortran LABELS emulator COMMAND sluice-test-fortran ${on_emulator})
endif()
