add_executable(sluice-bench-team main.c append.c queue.c loops.c)
set_property(TARGET sluice-bench-team PROPERTY LINK_LIBRARIES sluice sluice-bench-race
             $<IF:$<BOOL:${SLUICE_OFFLOAD}>,sluice_offload_nvptx,OpenMP::OpenMP_C>)
# Each form has to compute the same scores.
target_compile_options(sluice-bench-team PRIVATE -O3 -ffp-contract=off)
target_compile_definitions(sluice-bench-team PRIVATE WITH_CUB=$<TARGET_EXISTS:sluice-bench-cuda>)

if(TARGET sluice-bench-cuda)
  compile_cuda(${CMAKE_CURRENT_SOURCE_DIR}/cub.cu --fmad=false)
  add_library(sluice-bench-cub SHARED ${objects})
  set_target_properties(sluice-bench-cub PROPERTIES LINKER_LANGUAGE CXX LINK_LIBRARIES CUDA::cudart_static)
  set_property(TARGET sluice-bench-team APPEND PROPERTY LINK_LIBRARIES sluice-bench-cub)
endif()
