file(GLOB sources CONFIGURE_DEPENDS *.c)

add_executable(sluice-test-team ${sources})
target_link_libraries(sluice-test-team PRIVATE sluice_test_harness
                      $<IF:$<BOOL:${SLUICE_OFFLOAD}>,sluice_offload_nvptx,OpenMP::OpenMP_C>)
add_suite(host-team LABELS host COMMAND sluice-test-team ${on_host} OMP_WAIT_POLICY=passive)
add_suite(gpu-team LABELS gpu COMMAND sluice-test-team ${on_gpu})

if(SLUICE_OFFLOAD)
  add_executable(test-team-fibers ${sources} ../emulator/fibers.c)
  target_include_directories(test-team-fibers BEFORE PRIVATE ../emulator ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(test-team-fibers PRIVATE ON_FIBERS)
  target_link_libraries(test-team-fibers PRIVATE sluice_test_harness OpenMP::OpenMP_C)
  add_suite(emulator-team LABELS emulator COMMAND test-team-fibers ${on_host})
endif()

if(CMAKE_CXX_COMPILER)
  add_executable(test-team-cpp header.cpp)
  set_target_properties(test-team-cpp PROPERTIES CXX_EXTENSIONS OFF CXX_STANDARD 11)
  target_link_libraries(test-team-cpp PRIVATE sluice)
  target_compile_options(test-team-cpp PRIVATE -fopenmp -Werror -Wall -Wextra -Wpedantic -Wshadow
                                               -Wconversion)
  target_link_options(test-team-cpp PRIVATE -fopenmp)
  add_suite(header-team-cpp LABELS host COMMAND test-team-cpp ${on_host})
endif()
