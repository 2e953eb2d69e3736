# A GPU fuses a multiplication and an addition where the host may not, which changes the last bit.
add_compile_options(-ffp-contract=off)
if(SLUICE_STRICT)
  add_compile_options(-Werror -Wall -Wextra -Wshadow)
endif()
link_libraries(sluice m)

add_executable(sluice-demo demo.c)
add_test(NAME demo COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test-demo $<TARGET_FILE:sluice-demo>)

function(add_comparison label name program)
  add_test(NAME ${label}-${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare $<TARGET_FILE:${program}>)
  set_tests_properties(${label}-${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77)
endfunction()

foreach(source shared_counter running_top_k winner particle_in_cell assemble_csr resample
               nearest_neighbours event_queue neighbours energy)
  string(REPLACE _ - name example-${source})
  add_executable(sluice-${name} ${source}.c)
  add_test(NAME host-${name} COMMAND sluice-${name})
  set_tests_properties(host-${name} PROPERTIES LABELS host ENVIRONMENT SLUICE_BACKEND=host)
  if(NOT SLUICE_OFFLOAD)
    target_link_libraries(sluice-${name} PRIVATE OpenMP::OpenMP_C)
    continue()
  endif()
  target_link_libraries(sluice-${name} PRIVATE sluice_offload_nvptx)
  add_comparison(gpu ${name} sluice-${name})

  if(SLUICE_TESTS) # which build the emulator, if they find CMocka
    set(emulated $<TARGET_EXISTS:mock-driver>)
    add_executable(${name}-x86 ${source}.c)
    target_link_libraries(${name}-x86 PRIVATE sluice_offload_x86)
    add_comparison(emulator ${name} ${name}-x86)
    set_tests_properties(emulator-${name} PROPERTIES DISABLED $<NOT:${emulated}> ENVIRONMENT
      "SLUICE_REQUIRE_GPU=1;LD_LIBRARY_PATH=$<${emulated}:$<TARGET_FILE_DIR:mock-driver>>")
  endif()
endforeach()
add_subdirectory(particle_in_cell)
