add_executable(sluice-demo demo.c)
target_link_libraries(sluice-demo PRIVATE sluice m)
add_test(NAME demo COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test-demo $<TARGET_FILE:sluice-demo>)
