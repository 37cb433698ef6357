#include "ranks/group.hpp"

#include "library_kernels.hpp"
#include "speculation_failed.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <limits>
#include <utility>

namespace espalier::detail::ranks {
namespace {

constexpr std::int64_t no_failure = std::numeric_limits<std::int64_t>::max();

/// A failure that all ranks know of.
struct Agreed {
  std::exception_ptr failure;
};

struct ErrorKind {
  bool (*matches)(const std::exception&);
  std::exception_ptr (*make)(const std::string&);
};

template <class... E> constexpr std::array<ErrorKind, sizeof...(E)> kinds_of() {
  return {ErrorKind{[](const std::exception& error) { return dynamic_cast<const E*>(&error) != nullptr; },
                    [](const std::string& text) { return std::make_exception_ptr(E(text)); }}...};
}

// The last kind stands for all exceptions that are not listed.
constexpr auto error_kinds =
    kinds_of<ShapeError, BoundsError, ArithmeticError, CheckError, MemoryError, DeviceError, CanceledError, FileError,
             FormatError, DistributionError, SpeculationFailed, Error>();

/// A failure as bytes: the number of its kind, then its message.
std::string encoded(const std::exception_ptr& failure) {
  std::size_t kind = 0;
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    while (kind + 1 < error_kinds.size() && !error_kinds.at(kind).matches(error)) ++kind;
    return static_cast<char>(kind) + std::string(error.what());
  } catch (...) {
    return static_cast<char>(error_kinds.size() - 1) + std::string("another rank threw what is no std::exception");
  }
}

} // namespace

Group::Group(std::unique_ptr<Transport> transport, const Sharing& sharing)
    : transport_(std::move(transport)), rank_(transport_->rank()), sharing_(sharing), seed_(hash_seed()) {
  transport_->broadcast(std::as_writable_bytes(std::span(&seed_, 1)), 0);
}

void Group::together(FunctionView<> work) {
  // This comes before the lock, which a forked child may have inherited from a thread that it does not have.
  transport_->require_callable();
  const std::scoped_lock lock(mutex_);
  if (is_busy_) throw DistributionError("a progress callback cannot use the ranks of the run that calls it");
  transport_->require_all_present();
  is_busy_ = true;
  milestones_ = 0;
  std::exception_ptr failure;
  bool is_agreed = false;
  try {
    work();
  } catch (const Agreed& agreed) {
    failure = agreed.failure;
    is_agreed = true;
  } catch (...) {
    failure = std::current_exception();
  }
  is_busy_ = false;
  if (!is_agreed) failure = agree(failure);
  if (failure) std::rethrow_exception(failure);
}

std::exception_ptr Group::agree(const std::exception_ptr& own) {
  ++counters_.collectives;
  const std::int64_t first = transport_->least(own ? (milestones_ * size()) + rank_ : no_failure);
  if (first == no_failure) return nullptr;
  const auto root = static_cast<int>(first % size());
  std::string text = root == rank_ ? encoded(own) : "";
  std::size_t length = text.size();
  transport_->broadcast(std::as_writable_bytes(std::span(&length, 1)), root);
  text.resize(length);
  transport_->broadcast(std::as_writable_bytes(std::span(text)), root);
  return own && encoded(own) == text ? own : error_kinds.at(to_bits(text[0])).make(text.substr(1));
}

void Group::check_for_failure() {
  if (std::exception_ptr failure = agree(nullptr)) throw Agreed{std::move(failure)};
}

std::vector<std::array<Bits, Group::most_claims>> Group::require_alike(std::string_view call,
                                                                       std::span<const Claim> claims) {
  std::array<Bits, most_claims> own{};
  std::ranges::transform(claims, own.begin(), &Claim::hash);
  own.back() = std::hash<std::string_view>{}(call);
  std::vector all = gather<std::array<Bits, most_claims>>({&own, 1});
  const auto require = [&](std::size_t claim, std::string_view difference) {
    for (std::size_t other = 1; other < all.size() && !difference.empty(); ++other) {
      if (all[other].at(claim) != all[0].at(claim))
        throw DistributionError(fmt::format("{}: ranks 0 and {} {}", call, other, difference));
    }
  };
  require(most_claims - 1, "are in different calls; all must make the same ones, in the same order");
  for (std::size_t k = 0; k < claims.size(); ++k) require(k, claims[k].difference);
  return all;
}

void Group::prepare_collective(std::size_t bytes) {
  check_for_failure();
  ++counters_.collectives;
  counters_.bytes += bytes;
}

std::vector<std::int64_t> Group::trade(const std::vector<std::int64_t>& to) {
  std::vector<std::int64_t> from(to.size());
  prepare_collective(std::span(to).size_bytes());
  transport_->trade(to, from);
  return from;
}

void Group::broadcast(std::span<std::byte> bytes, int root) {
  prepare_collective(root == rank_ ? bytes.size() : 0);
  transport_->broadcast(bytes, root);
}

void Group::start(std::span<const Message> sent, std::span<const Message> received) {
  counters_.messages += sent.size();
  for (const Message& message : sent) counters_.bytes += message.bytes.size();
  transport_->start(sent, received);
}

void Group::exchange(std::span<const Message> sent, std::span<const Message> received, FunctionView<> meanwhile) {
  check_for_failure();
  start(sent, received);
  try {
    meanwhile();
  } catch (...) {
    transport_->wait();
    throw;
  }
  transport_->wait();
}

void Group::exchange_at_once(std::span<const Message> sent, std::span<const Message> received) {
  start(sent, received);
  transport_->wait();
}

} // namespace espalier::detail::ranks
