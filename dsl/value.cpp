// `Value` and `Fields`, the reference-counted handles on nodes.
#include "node.hpp"

#include <espalier/error.hpp>

namespace espalier::detail {
namespace {

[[noreturn]] void refuse_moved_from() { throw Error("an expression was used after it was moved from"); }

} // namespace

Value::Value(Node* node, std::uint32_t output) : node_(node), output_(output) {
  if (node_ != nullptr) node_->references.fetch_add(1, std::memory_order_relaxed);
}

Value& Value::operator=(Value other) noexcept {
  std::swap(node_, other.node_);
  std::swap(output_, other.output_);
  return *this;
}

// Frees through a list rather than by recursion: a chain may be millions of nodes long.
Value::~Value() {
  Node* pending = nullptr;
  const auto release = [&pending](Value& value) {
    Node* node = std::exchange(value.node_, nullptr);
    if (node != nullptr && node->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      node->next_to_free = std::exchange(pending, node);
    }
  };
  release(*this);
  while (pending != nullptr) {
    const std::unique_ptr<Node> node(std::exchange(pending, pending->next_to_free));
    const auto release_all = [&](std::initializer_list<const Fields*> lists) {
      for (const Fields* fields : lists) {
        for (const Value& value : *fields) release(const_cast<Value&>(value));
      }
    };
    release_all({&node->operands, &node->variables, &node->body, &node->stand_in});
    if (node->sorted_from) release_all({&node->sorted_from->values, &node->sorted_from->keys});
  }
}

const Node& Value::node() const {
  if (node_ == nullptr) refuse_moved_from();
  return *node_;
}

Type Value::type() const { return node().outputs[output_].type; }
int Value::rank() const { return node().outputs[output_].rank; }

std::uint64_t Value::nesting() const { return node().outputs[output_].nesting; }
int Value::outer_rank() const { return node().outputs[output_].outer_rank(); }

Fields::Fields() = default;
Fields::Fields(std::initializer_list<Value> values) : values_(values) {}
Fields::Fields(const Fields& other) = default;
Fields::Fields(Fields&& other) noexcept = default;
Fields::~Fields() = default;

Fields& Fields::operator=(Fields other) noexcept {
  values_.swap(other.values_);
  return *this;
}

void Fields::add(Value value) { values_.push_back(std::move(value)); }
void Fields::append(const Fields& more) { values_.insert(values_.end(), more.begin(), more.end()); }

Fields Fields::slice(std::size_t first, std::size_t count) const {
  if (first > size() || count > size() - first) refuse_moved_from();
  Fields part;
  part.values_.assign(begin() + first, begin() + first + count);
  return part;
}

const Value& Fields::operator[](std::size_t k) const {
  if (k >= size()) refuse_moved_from();
  return values_[k];
}

Value& Fields::operator[](std::size_t k) {
  if (k >= size()) refuse_moved_from();
  return values_[k];
}

Fields operator+(Fields first, const Fields& second) {
  first.append(second);
  return first;
}

} // namespace espalier::detail
