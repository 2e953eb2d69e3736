find_library(CMOCKA_LIBRARY cmocka)
find_path(CMOCKA_INCLUDE_DIR cmocka.h)
if(NOT CMOCKA_LIBRARY OR NOT CMOCKA_INCLUDE_DIR)
  message(WARNING "The tests are not built: they need CMocka (libcmocka-dev).")
  return()
endif()

file(GLOB harness CONFIGURE_DEPENDS harness/*.c)
add_library(sluice_test_harness OBJECT ${harness})
target_include_directories(sluice_test_harness PUBLIC . ${CMOCKA_INCLUDE_DIR})
target_compile_definitions(sluice_test_harness PUBLIC _GNU_SOURCE)
target_compile_options(sluice_test_harness PUBLIC -ffp-contract=off)
target_link_libraries(sluice_test_harness PUBLIC sluice ${CMOCKA_LIBRARY} m ${CMAKE_DL_LIBS})

file(GLOB groups CONFIGURE_DEPENDS *.c)
add_executable(sluice-tests ${groups})
target_link_libraries(sluice-tests PRIVATE sluice_test_harness)

# add_suite(name LABEL label COMMAND command... ENVIRONMENT setting... [CONFIGURATIONS name])
function(add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "LABEL" "COMMAND;ENVIRONMENT;CONFIGURATIONS")
  add_test(NAME ${name} COMMAND ${suite_COMMAND} CONFIGURATIONS ${suite_CONFIGURATIONS})
  set_tests_properties(${name} PROPERTIES
    LABELS ${suite_LABEL} ENVIRONMENT "${suite_ENVIRONMENT}" SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

foreach(isa portable avx2 avx512)
  add_suite(host-${isa} LABEL host COMMAND sluice-tests
    ENVIRONMENT SLUICE_BACKEND=host SLUICE_ISA=${isa})
endforeach()
add_suite(gpu LABEL gpu COMMAND sluice-tests --skip-if-no-gpu ENVIRONMENT SLUICE_BACKEND=gpu)

if(SLUICE_OFFLOAD AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/emulator/CMakeLists.txt)
  add_subdirectory(emulator)
  add_suite(emulator LABEL emulator COMMAND sluice-tests
    ENVIRONMENT SLUICE_BACKEND=gpu SLUICE_TEST_EFFORT=25 LD_LIBRARY_PATH=${SLUICE_EMULATOR_DIR})
endif()
