# What every part of the library is compiled with.
add_library(sluice_internal INTERFACE)
target_include_directories(sluice_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(sluice_internal INTERFACE -ffp-contract=off)

file(GLOB front CONFIGURE_DEPENDS *.c)
add_library(sluice SHARED ${front})
target_include_directories(sluice PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(sluice PRIVATE sluice_internal OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
string(REPLACE ";" "," architectures "${SLUICE_GPU_ARCHITECTURES}")
target_compile_definitions(sluice PRIVATE _GNU_SOURCE GPU_ARCHITECTURES=${architectures})

add_subdirectory(host)
