// Caches compiled programs by the structure of their graph. It keeps those that were used last, looks on the disk for
// others, and learns which literals vary.
#pragma once

#include "cache/compiled_program.hpp"

#include <list>

namespace espalier::detail {

class ProgramCache {
public:
  ProgramCache(const Options& options, CodeCache& code, Speculation speculation);

  /// A program that is right for `listing` with these values in its scalar slots.
  std::shared_ptr<CompiledProgram> find_or_compile(const Listing& listing, std::span<const Bits> scalars);
  /// The constants of the program that `find_or_compile` would give now. It compiles nothing and learns nothing.
  Constants constants_of_next_run(const Listing& listing, std::span<const Bits> scalars);
  /// The program that is right for any values, whatever came before.
  std::shared_ptr<CompiledProgram> without_constants(const Listing& listing, std::span<const Bits> scalars);

  std::atomic<std::size_t> compilations = 0, disk_hits = 0;

private:
  /// Each entry has its own lock, so that other programs can run while this one compiles.
  struct Entry {
    Digest digest;
    std::mutex mutex;
    std::shared_ptr<CompiledProgram> program;
    int generation = 0; ///< How many programs it has had.
  };
  /// The constants and the key of an entry's next program, and that program if the disk has it.
  struct Successor {
    Constants constants;
    Digest key;
    std::shared_ptr<CompiledProgram> stored;
  };
  using Entries = std::list<std::shared_ptr<Entry>>;

  std::shared_ptr<Entry> entry_for(const Digest& digest);
  /// Null if there is none. This does not count as a use.
  std::shared_ptr<Entry> known_entry(const Digest& digest);
  Successor successor_of(const Entry& entry, const Listing& listing, std::span<const Bits> scalars);
  Digest disk_key(const Entry& entry, const Listing& listing, const Constants& constants);
  std::shared_ptr<CompiledProgram> load(const Digest& key);
  void save(const Digest& key, const StoredProgram& program);
  std::shared_ptr<CompiledProgram> next_program(const Entry& entry, const Listing& listing,
                                                std::span<const Bits> scalars);

  const Options& options_;
  Speculation speculation_;
  KernelHome home_;
  std::mutex mutex_;
  Entries by_last_use_;
  std::map<Digest, Entries::iterator> by_digest_;
};

} // namespace espalier::detail
