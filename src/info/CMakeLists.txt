add_executable(sluice-info main.c self_check.c)
target_link_libraries(sluice-info PRIVATE sluice)
target_compile_definitions(sluice-info PRIVATE _GNU_SOURCE)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(sluice-info PROPERTIES
  INSTALL_RPATH ${beside}/${to_libraries})
install(TARGETS sluice-info)
