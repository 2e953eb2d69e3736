# How other projects find the libraries: the sluice:: targets, pkg-config and binary packages.
include(CMakePackageConfigHelpers)

set(staged ${PROJECT_BINARY_DIR}/package)
set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sluice)
set(pkg_config_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Gives `target`, if it is built, the name sluice::`component` and a .pc file. That file's paths are
# relative to itself, so that the install can move.
function(sluice_publish target component)
  if(NOT TARGET ${target})
    return()
  endif()
  add_library(sluice::${component} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${component})

  string(REPLACE _ - package ${target})
  set(requires "")
  if(NOT target STREQUAL "sluice")
    set(requires "sluice = ${PROJECT_VERSION}")
  endif()
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/sluice.pc.in ${staged}/${package}.pc @ONLY)
  install(FILES ${staged}/${package}.pc DESTINATION ${pkg_config_dir})
endfunction()

sluice_publish(sluice sluice)
sluice_publish(sluice_fortran fortran)
sluice_publish(sluice_mpi mpi)

install(EXPORT sluice NAMESPACE sluice:: FILE sluice-targets.cmake DESTINATION ${cmake_dir})
write_basic_package_version_file(${staged}/sluice-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/sluice-config.cmake ${staged}/sluice-config-version.cmake
        DESTINATION ${cmake_dir})
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_FILE_NAME
      sluice-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_CONTACT "The Sluice project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_IGNORE_FILES /\\.git/ ^${PROJECT_SOURCE_DIR}/build/)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
