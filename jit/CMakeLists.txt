espalier_layer(espalier_jit
  cache/digest.cpp
  cache/kernel_cache.cpp
  cache/program_cache.cpp
  codegen/accumulator.cpp
  codegen/across.cpp
  codegen/along.cpp
  codegen/emitter.cpp
  codegen/finish.cpp
  codegen/frame.cpp
  codegen/interleaved.cpp
  codegen/monoid.cpp
  codegen/nvptx/across.cpp
  codegen/nvptx/along.cpp
  codegen/nvptx/columns.cpp
  codegen/nvptx/failures.cpp
  codegen/nvptx/finish.cpp
  codegen/nvptx/libdevice.cpp
  codegen/nvptx/look_back.cpp
  codegen/nvptx/skeletons.cpp
  codegen/nvptx/team.cpp
  codegen/nvptx/tiles.cpp
  codegen/nvptx/writes.cpp
  codegen/random_seed.cpp
  codegen/sequence.cpp
  codegen/skeletons.cpp
  codegen/sweep.cpp
  codegen/writes.cpp
  choose_target.cpp
  engine.cpp
  function.cpp
  ir/access.cpp
  ir/builder.cpp
  ir/kernel.cpp
  ir/polynomial.cpp
  ir/print.cpp
  ir/program.cpp
  ir/rewrite.cpp
  ir/schedule.cpp
  ir/simplify.cpp
  ir/verify.cpp
  lower.cpp
  optimize/batch.cpp
  optimize/bind_literals.cpp
  optimize/cluster.cpp
  optimize/contexts.cpp
  optimize/describe_for_gpu.cpp
  optimize/elaborate.cpp
  optimize/elaborate_loops.cpp
  optimize/elaborate_operations.cpp
  optimize/elaborate_reach.cpp
  optimize/extract_kernel.cpp
  optimize/faults.cpp
  optimize/flatten.cpp
  optimize/fuse.cpp
  optimize/fuse_filters.cpp
  optimize/inlining.cpp
  optimize/isolate_updates.cpp
  optimize/iteration.cpp
  optimize/kernels.cpp
  optimize/lift_loops.cpp
  optimize/merge_scatters.cpp
  optimize/plan_memory.cpp
  optimize/planner.cpp
  optimize/sequence_loops.cpp
  optimize/sequential.cpp
  report.cpp
)
target_link_libraries(espalier_jit PUBLIC espalier_dsl PRIVATE PkgConfig::XXHASH)

# Only these files can include LLVM.
espalier_layer(espalier_llvm
  codegen/arithmetic.cpp
  codegen/builder.cpp
  codegen/cpu_compiler.cpp
  codegen/math.cpp
  codegen/memory.cpp
  codegen/nvptx/accesses.cpp
  codegen/nvptx/compiler.cpp
  codegen/nvptx/primitives.cpp
  codegen/optimize_module.cpp
)
llvm_map_components_to_libnames(llvm_libraries orcjit passes native NVPTX linker irreader)
target_include_directories(espalier_llvm SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(espalier_llvm PRIVATE espalier_dsl ${llvm_libraries})
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(espalier_llvm PRIVATE -fno-rtti)
endif()
