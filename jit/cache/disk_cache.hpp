// Stores entries by key, in a folder that programs and processes share. Any error there only counts as a cache miss.
//
// An entry is one file: its key, a checksum, and its bytes. The file's time is that of its last use.
#pragma once

#include "cache/digest.hpp"

#include <espalier/engine.hpp>

#include <functional>
#include <mutex>
#include <optional>

namespace espalier::detail {

class PrivateFolder;

enum class EntryKind : std::uint8_t { program, kernel };

class DiskCache {
public:
  explicit DiskCache(const Options& options);

  [[nodiscard]] bool is_on() const { return is_on_; }
  [[nodiscard]] std::optional<std::string> read(EntryKind kind, const Digest& key) const;
  void write(EntryKind kind, const Digest& key, std::string_view bytes);
  /// Writes what `change` makes of an entry, or of its absence. Processes that do so at once take turns.
  void update(EntryKind kind, const Digest& key,
              const std::function<std::string(const std::optional<std::string>&)>& change);

  // These work on the folder even if the cache is off.
  [[nodiscard]] CacheUsage usage() const;
  void clear() const;

private:
  void make_room(const PrivateFolder& folder, std::size_t written);

  std::string path_;
  std::size_t limit_;
  bool is_on_;
  std::mutex mutex_;
  std::size_t allowance_ = 0; ///< What may be written before the folder is measured again.
};

} // namespace espalier::detail
