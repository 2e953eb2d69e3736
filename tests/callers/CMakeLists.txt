# .ci/callers builds this program with each compiler, against each compiler's install.
add_executable(test-threads threads.c)
target_compile_definitions(test-threads PRIVATE _GNU_SOURCE)
target_link_libraries(test-threads PRIVATE sluice OpenMP::OpenMP_C)
add_suite(host-threads LABELS host COMMAND test-threads
          ENVIRONMENT OMP_PROC_BIND=true OMP_WAIT_POLICY=passive)

add_executable(test-unload unload.c)
target_include_directories(test-unload PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test-unload PRIVATE ${CMAKE_DL_LIBS})
add_suite(host-unload LABELS host COMMAND test-unload $<TARGET_FILE:sluice> ${on_host})

set(info ${CMAKE_CURRENT_SOURCE_DIR}/test-info $<TARGET_FILE:sluice-info>)
add_suite(host-info LABELS host COMMAND ${info} ${on_host})
if(SLUICE_OFFLOAD)
  add_suite(emulator-unload LABELS emulator COMMAND test-unload $<TARGET_FILE:sluice> ${on_emulator})
  add_suite(emulator-info LABELS emulator COMMAND ${info} ${on_emulator} MOCK_GPU_COUNT=2)
endif()

find_package(CUDAToolkit QUIET)
if(SLUICE_OFFLOAD AND TARGET CUDA::cudart_static)
  list(TRANSFORM SLUICE_GPU_ARCHITECTURES REPLACE .+ "-gencode=arch=compute_\\0,code=sm_\\0"
       OUTPUT_VARIABLE architectures)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/cuda.cu)
  add_custom_command(OUTPUT cuda.o DEPENDS ${source} DEPFILE cuda.d
                     COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c ${source} -o cuda.o -MD -MF cuda.d
                             ${architectures} -I${PROJECT_SOURCE_DIR}/include -Xcompiler -fPIC)
  add_executable(sluice-test-cuda cuda.o)
  set_target_properties(sluice-test-cuda PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(sluice-test-cuda PRIVATE sluice CUDA::cudart_static)
  add_suite(gpu-cuda LABELS gpu COMMAND sluice-test-cuda ${on_gpu})
endif()
