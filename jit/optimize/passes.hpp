// The passes from a listing to a Program whose operations are ready for fusion. `lower.cpp` lists them in order.
#pragma once

#include "listing.hpp"
#include "optimize/elaborate/faults.hpp"

namespace espalier::detail::ir {

/// Makes every check explicit. Adds to `sites` the meaning of each failure's number.
Program elaborate(const Listing& listing, std::vector<FailureSite>& sites, Speculation speculation);

/// Lets a search for nearest smaller values store 32-bit positions if nothing needs more.
void narrow_positions(Program& program);

/// Moves the maps, folds, scatters and filters of a filtered vector to the space before the filter.
void fuse_filters(Program& program, bool only_nested);

/// Bounds the memory of element functions whose inner arrays would multiply to more than the data.
void run_in_chunks(Program& program);

/// Turns a fold of each group into updates of a table. An operator that is sensitive to order needs long sequential
/// runs, and without those gets its groups.
void fuse_groups(Program& program, bool may_run_in_order);

/// Turns a loop with arrays inside an element function into one kernel, or one loop over the states of all elements.
void lift_loops(Program& program);

/// Gives each operation inside an element function the outer axes too, or makes it a sequential loop.
void flatten_nesting(Program& program);

/// Turns a product of matrices that only folds read into a map, so that it is never stored.
void fuse_products(Program& program);

/// Moves into one kernel each loop that only reads and updates single elements.
void sequence_loops(Program& program);

/// Stores whatever a scatter into loop state reads of that state, so that the scatter needs no copy of it.
void isolate_updates(Program& program);

/// Lets a fold of a transposed array walk in the order of memory, and stores such an array for any other reader but a
/// map.
void follow_layout(Program& program);

/// Makes each literal the constant that `values` holds for its slot, or else a parameter.
///
/// The passes before this one fix the order of every fold and scan. They cannot see a literal's value, so a result
/// has the same bits whether or not the literal has become a parameter.
void bind_literals(Program& program, const std::vector<std::optional<Bits>>& values);

/// Computes where it is read an array that no data is as large as, if storing it would cost more than those reads.
void inline_sparse_reads(Program& program);

/// Skips each kernel and loop whose results only empty kernels, skipped ones or loops of no steps would read.
void skip_unread(Program& program);

} // namespace espalier::detail::ir
