// The passes from a listing to a Program whose operations are ready for fusion. `lower.cpp` lists them in order.
#pragma once

#include "listing.hpp"
#include "optimize/elaborate/faults.hpp"
#include "optimize/per_element/nesting_policy.hpp"
#include "optimize/products/chunk_sizes.hpp"

namespace espalier::detail::ir {

/// Translates the listing into a Program in which every check is explicit. Appends to `sites` what the number of each
/// failure means. With `has_lone_loops`, a loop that is marked as sequential becomes the only element of a function.
Program elaborate(const Listing& listing, std::vector<FailureSite>& sites, Speculation speculation,
                  bool has_lone_loops);

/// Lets a search for nearest smaller values store 32-bit positions if nothing needs more.
void narrow_positions(Program& program);

/// Replaces a sort of bytes by a histogram.
void count_small_keys(Program& program);

/// Moves the maps, folds, scatters and filters of a filtered vector to the space before the filter.
void fuse_filters(Program& program, bool only_nested);

/// Turns a fold of each group into updates of a table. An operator that is sensitive to order needs long sequential
/// runs for that. Unless `may_run_in_order` allows those, its groups are built by sorting.
void fuse_groups(Program& program, bool may_run_in_order);

/// Lets a loop that only takes slices of an array carry their starts, and not their elements.
void keep_views(Program& program);

/// Gives fixed extents and a mask to each inner fold whose extents differ between elements, if it runs over a
/// window or then is a contraction.
void box_folds(Program& program);

/// Gives a kernel to the nested work that is better run one element at a time, and lets threads share huge elements.
void run_per_element(Program& program, const NestingPolicy& policy);

/// Turns each loop with arrays that is still inside an element function into one host loop over the states of all
/// elements, unless it updates them in place.
void lift_loops(Program& program);

/// Gives scratch memory to each operator that makes arrays from its operands.
void run_operators_per_element(Program& program);

/// Gives each operation inside an element function the outer axes too, or else turns it into a kernel loop.
void flatten_nesting(Program& program, bool lifts_contractions);

/// Marks each fold that is a contraction, and inlines the maps that make its elements.
void find_contractions(Program& program);

/// Runs a product, or the folds of one matrix, and the work that follows them row by row, on chunks of rows.
void run_products_in_chunks(Program& program, const ChunkSizes& sizes);

/// Turns any other product that only folds read into a map, so that it is never stored.
void fuse_products(Program& program);

/// Turns each host loop that only reads and updates single elements into a kernel loop.
void make_kernel_loops(Program& program);

/// Lets each fold walk in the order of memory. For any other reader of a transposed array but a map, it stores the
/// array.
void follow_layout(Program& program);

/// Makes each literal the constant that `values` holds for its slot, or else a parameter.
///
/// The passes before this one fix the order of every fold and scan. They cannot see a literal's value, so a result
/// has the same bits whether or not the literal has become a parameter.
void bind_literals(Program& program, const std::vector<std::optional<Bits>>& values);

/// Turns each loop whose steps treat the positions of its arrays independently into recurrences. With `on_ranks`, it
/// takes only those that update rows along another axis than the first, which is the one that ranks divide.
void find_recurrences(Program& program, bool on_ranks);

/// Turns a loop whose steps update all but the rims of its grids into a loop of stencils.
void updates_as_stencils(Program& program);

/// Makes the checks of a loop of maps beforehand, if they depend only on its counters.
void hoist_loop_checks(Program& program);

/// Gives each fold along an axis a mask for the totals that its readers would discard.
void mask_folds(Program& program);

/// Turns a step that appends to a loop's state, or that can safely overwrite all of it, into a scatter into that state.
void reuse_state(Program& program);

/// Lets each scatter into a loop's state run in place, by storing the few values that it could overwrite too early.
/// Unless `reads_in_place`, a scatter never reads its own destination.
void isolate_updates(Program& program, bool fuses, bool reads_in_place);

/// Computes the elements of an array where they are read, if the array is larger than any data and storing it would
/// cost more than those reads.
void inline_sparse_reads(Program& program);

/// Skips each kernel and loop whose results would only be read by empty or skipped kernels, or by loops of no steps.
void skip_unread(Program& program);

} // namespace espalier::detail::ir
