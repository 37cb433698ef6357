// What the builder can do only on a GPU.
//
// LLVM's NVPTX target has no acquiring or releasing atomics. In PTX's memory model, a volatile access is a relaxed one
// and `membar.gl` is a fence across the device, so those stand in for them.
#pragma once

#include "codegen/builder.hpp"

namespace espalier::detail::codegen::nvptx {

/// Defines an entry point that takes `words` words.
void device_function(Builder& builder, const std::string& name, int words,
                     const std::function<void(std::vector<Lanes>)>& body);

/// Makes the assembler leave the current function so few registers that this many of its thread blocks run side by
/// side on a multiprocessor.
void require_resident_blocks(Builder& builder, int blocks);

/// The thread's number within its thread block.
Lanes thread_number(Builder& builder);
Lanes thread_block_number(Builder& builder);

/// Every thread of the thread block must reach it.
void barrier(Builder& builder);
/// A warp shuffle: the value of `scalar` in another lane of the warp, modulo 32. Every thread of the warp must reach
/// it.
Lanes from_lane(Builder& builder, Lanes scalar, Lanes lane);
/// A bit for each lane of the warp in which `holds` does. Every thread of the warp must reach it.
Lanes ballot(Builder& builder, Lanes holds);
/// A bit for each lane of the warp whose `value` has the same lowest byte. Every thread of the warp must reach it.
Lanes lanes_alike(Builder& builder, Lanes value);
/// A bit for each lane of the warp before this thread's.
Lanes earlier_lanes(Builder& builder);
/// Lets other warps run while this thread waits.
void pause(Builder& builder, Lanes nanoseconds);

/// An array for each thread block, aligned to 16 bytes.
Pointer shared_array(Builder& builder, Type type, int elements);

Lanes load_relaxed(Builder& builder, Pointer array, Lanes position);
void store_relaxed(Builder& builder, Pointer array, Lanes position, Lanes value);
/// Gives the old value.
Lanes compare_and_swap(Builder& builder, Pointer array, Lanes position, Lanes expected, Lanes wanted);
/// As `Builder::update_atomically`, and gives the old value. The array starts on a multiple of 4 bytes, and is padded
/// to one.
Lanes update_atomically(Builder& builder, Pointer array, Lanes position, std::optional<Op> op, Lanes operand,
                        const std::function<Lanes(Lanes)>& update);
/// A lock is 32 bits that start as zeros.
void with_lock(Builder& builder, Pointer locks, Lanes position, const Builder::Block& body);

// The builder's own operations, in the form that a GPU needs: accesses.cpp.
Lanes load_vector(Builder& builder, Pointer array, Lanes position, int count);
Lanes gather(Builder& builder, Pointer array, Lanes positions, Lanes mask);
void store_vector(Builder& builder, Pointer array, Lanes position, Lanes value);
void scatter(Builder& builder, Pointer array, Lanes positions, Lanes value, Lanes mask);

} // namespace espalier::detail::codegen::nvptx
