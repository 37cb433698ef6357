// Makes a graph's inputs over the buffers of an Arrow array.
//
// An array's `offset` moves all of its own buffers. A struct passes its offset on to its children, and a list's offsets
// count from the start of its child.
#include "arrow/formats.hpp"
#include "derived/scalar.hpp"

#include <espalier/arrow.hpp>
#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace espalier::detail {
namespace {

/// The array, once it has been taken over. Until then its `release` is null.
struct TakenArray {
  TakenArray() = default;
  TakenArray(const TakenArray&) = delete;
  TakenArray& operator=(const TakenArray&) = delete;
  ~TakenArray() {
    if (array.release != nullptr) array.release(&array);
  }

  ArrowArray array{};
};

class ArrowOwner final : public Buffer::Owner {
public:
  explicit ArrowOwner(std::shared_ptr<TakenArray> taken) : Owner(/*lends=*/true), taken_(std::move(taken)) {}

private:
  std::shared_ptr<TakenArray> taken_;
};

/// Some neighboring elements of an array or of one of its children.
struct Window {
  const ArrowSchema& schema;
  const ArrowArray& array;
  std::string path; ///< How messages name it.
  std::int64_t first = 0, count = 0;
  /// The part of the window that some row holds, counted from `first`. A sliced list has other elements, which may be
  /// null.
  std::int64_t used_begin = 0, used_end = 0;

  [[nodiscard]] std::string_view format() const { return schema.format != nullptr ? schema.format : ""; }
  [[nodiscard]] std::int64_t start() const { return array.offset + first; }
};

std::string name_of_format(const Window& window) {
  const std::string_view format = window.format();
  if (window.schema.dictionary != nullptr) return "dictionary-encoded values";
  for (const auto& [type, letter] : arrow_numbers) {
    if (format == letter) return name_of(type);
  }
  if (format == "+s") return "structs";
  if (is_one_of(format, "u", "U", "z", "Z")) return "strings";
  if (is_one_of(format, "+l", "+L")) return "lists";
  return format.starts_with("+w:") ? fmt::format("lists of {}", format.substr(3))
                                   : fmt::format("the format \"{}\"", format);
}

class Importer {
public:
  explicit Importer(Site site) : site_(site) {}

  Fields run(const ArrowType& type, const ArrowSchema& schema, ArrowArray* array) {
    const Window whole{
        .schema = schema, .array = *array, .path = "the array", .count = array->length, .used_end = array->length};
    Fields fields = fields_in(type, whole);
    taken_->array = *array;
    array->release = nullptr;
    return fields;
  }

private:
  [[noreturn]] void refuse(const Window& window, std::string_view problem) const {
    throw FormatError(describe(site_, fmt::format("{} {}", window.path, problem)));
  }

  void require_format(const Window& window, bool matches, std::string_view wanted) const {
    if (!matches || window.schema.dictionary != nullptr)
      refuse(window, fmt::format("holds {}, not {}", name_of_format(window), wanted));
  }

  /// Checks the numbers of buffers and children, and that the window exists and has no null.
  void require_layout(const Window& window, std::int64_t buffers, std::int64_t children) const {
    const ArrowArray& array = window.array;
    if (array.n_buffers != buffers || array.n_children != children || window.schema.n_children != children)
      refuse(window, "does not have the buffers and children that its schema calls for");
    if (array.offset < 0 || window.count < 0 || window.first + window.count > array.length)
      refuse(window, fmt::format("has {} elements from offset {} on, but needs {}", array.length, array.offset,
                                 window.first + window.count));
    const auto* const valid = static_cast<const std::uint8_t*>(array.buffers[0]);
    for (std::int64_t k = window.used_begin; k < window.used_end && valid != nullptr && array.null_count != 0; ++k) {
      const Bits bit = to_bits(window.start() + k);
      if (((valid[bit / 8] >> (bit % 8)) & 1) == 0)
        refuse(window,
               fmt::format(
                   "has a null at position {}; fill or drop the nulls first, and pass any mask as a column of bool",
                   k - window.used_begin));
    }
  }

  Value buffer_of(const Window& window, int number, Type type, std::int64_t first, std::int64_t count) {
    const auto* const start = static_cast<const std::byte*>(window.array.buffers[number]);
    if (start == nullptr && count > 0) refuse(window, "lacks a buffer");
    const Strided view{.data = count == 0 ? nullptr : start + (first * size_of(type)),
                       .element_bytes = to_bits(size_of(type)),
                       .fields = {{type, 0}},
                       .shape = {count},
                       .strides = {1}};
    return inputs_of(strided_table(view, site_, [&] { return new ArrowOwner(taken_); }), site_)[0];
  }

  Fields fields_in(const ArrowType& type, const Window& window) {
    switch (type.form) {
    case ArrowType::Form::number: return {numbers(type.number, window)};
    case ArrowType::Form::record: return records(type, window);
    case ArrowType::Form::list:
      return window.format().starts_with("+w:") ? even_lists(type, window) : lists(type, window);
    case ArrowType::Form::fixed_list: break;
    }
    return members_of_lists(type, window);
  }

  Value numbers(Type type, const Window& window) {
    require_format(window, window.format() == arrow_format(type), name_of(type));
    require_layout(window, 2, 0);
    if (type != Type::boolean) return buffer_of(window, 1, type, window.start(), window.count);
    const std::int64_t skipped = window.start() % 8;
    const Value bytes =
        buffer_of(window, 1, Type::u8, window.start() / 8, window.count == 0 ? 0 : (skipped + window.count + 7) / 8);
    const auto bit = [&](const Fields& at) {
      const Scalar k = Scalar(at[0]) + number(skipped);
      return Fields{
          ((Scalar(graph::read({bytes}, {k >> 3}, Bounds::lenient)[0]) >> (k & 7).as(Type::u8)) & 1).equals(1)};
    };
    return graph::generate({number(window.count)}, bit, site_)[0];
  }

  static Value number(std::int64_t value) { return graph::literal(Type::i64, Type::i64, to_bits(value)); }

  /// A struct's members are found by their names, and any other children are ignored. A tuple's go by their order.
  Fields records(const ArrowType& type, const Window& window) {
    require_format(window, window.format() == "+s", "structs");
    require_layout(window, 1, window.schema.n_children);
    std::vector<std::string> present;
    for (const ArrowSchema* child : std::span(window.schema.children, to_bits(window.schema.n_children)))
      present.emplace_back(child->name != nullptr ? child->name : "");
    if (type.names == nullptr && present.size() != type.children.size())
      refuse(window, fmt::format("has {} fields, but the tuple has {}", present.size(), type.children.size()));
    const std::vector<std::string> wanted = type.member_names();
    Fields fields;
    for (std::size_t k = 0; k < type.children.size(); ++k) {
      if (type.names != nullptr && std::ranges::count(present, wanted[k]) != 1)
        refuse(window, fmt::format("needs one field named \"{}\", but has: {}", wanted[k], fmt::join(present, ", ")));
      const std::size_t child =
          type.names != nullptr ? to_bits(std::ranges::find(present, wanted[k]) - present.begin()) : k;
      fields.append(
          fields_in(type.children[k], {.schema = *window.schema.children[child],
                                       .array = *window.array.children[child],
                                       .path = fmt::format("the field \"{}\" of {}", present[child], window.path),
                                       .first = window.start(),
                                       .count = window.count,
                                       .used_begin = window.used_begin,
                                       .used_end = window.used_end}));
    }
    return fields;
  }

  static Window items_of(const Window& window, std::int64_t first, std::int64_t count, std::int64_t used_begin,
                         std::int64_t used_end) {
    return {*window.schema.children[0],
            *window.array.children[0],
            "the content of " + window.path,
            first,
            count,
            used_begin,
            used_end};
  }

  Fields lists(const ArrowType& type, const Window& window) {
    const ArrowType& item = type.children[0];
    const bool takes_text = item.form == ArrowType::Form::number && item.number == Type::u8;
    const bool is_text = takes_text && is_one_of(window.format(), "u", "U", "z", "Z");
    require_format(window, is_text || is_one_of(window.format(), "+l", "+L"),
                   takes_text ? "lists or strings" : "lists");
    require_layout(window, is_text ? 3 : 2, is_text ? 0 : 1);
    const Type width = is_one_of(window.format(), "+L", "U", "Z") ? Type::i64 : Type::i32;
    // An empty array need not have even one offset.
    const Value offsets = window.count == 0 ? derived::fill({number(1)}, {graph::constant(width, 0)}, site_)[0]
                                            : buffer_of(window, 1, width, window.start(), window.count + 1);
    const auto offset = [&](std::int64_t row) {
      return window.count == 0
                 ? 0
                 : from_bits<std::int64_t>(load_bits(width, window.array.buffers[1], window.start() + row));
    };
    const std::int64_t end = offset(window.count);
    if (offset(0) < 0 || offset(window.used_begin) < 0 || offset(window.used_end) > end || end < 0)
      refuse(window, "has offsets that do not rise from 0");
    const Fields values =
        is_text ? Fields{buffer_of(window, 2, Type::u8, 0, end)}
                : fields_in(item, items_of(window, 0, end, offset(window.used_begin), offset(window.used_end)));
    return derived::from_offsets(values, offsets, site_);
  }

  Fields items_in_rows_of(const ArrowType& item, const Window& window, std::int64_t length) {
    require_layout(window, 1, 1);
    return fields_in(item, items_of(window, window.start() * length, window.count * length, window.used_begin * length,
                                    window.used_end * length));
  }

  Fields even_lists(const ArrowType& type, const Window& window) {
    const std::int64_t length = std::strtoll(window.schema.format + 3, nullptr, 10);
    const Fields values = items_in_rows_of(type.children[0], window, length);
    const auto offset = [&](const Fields& at) { return Fields{Scalar(at[0]) * number(length)}; };
    return derived::from_offsets(values, graph::generate({number(window.count + 1)}, offset, site_)[0], site_);
  }

  /// For a member of a struct that is a `std::array`.
  Fields members_of_lists(const ArrowType& type, const Window& window) {
    require_format(window, window.format() == fmt::format("+w:{}", type.count), fmt::format("lists of {}", type.count));
    const Fields values = items_in_rows_of(type.children[0], window, type.count);
    const auto members = [&](const Fields& at) {
      Fields all;
      for (std::int64_t k = 0; k < type.count; ++k)
        all.append(graph::read(values, {(Scalar(at[0]) * type.count) + k}, Bounds::lenient));
      return all;
    };
    return graph::generate({number(window.count)}, members, site_);
  }

  Site site_;
  std::shared_ptr<TakenArray> taken_ = std::make_shared<TakenArray>();
};

} // namespace

std::vector<std::string> ArrowType::member_names() const {
  std::vector<std::string> all(1);
  for (const char letter : std::string_view(names != nullptr ? names : "")) {
    if (letter == ',') all.emplace_back();
    if (letter != ',' && letter != ' ') all.back() += letter;
  }
  if (names != nullptr) return all;
  all.clear();
  while (all.size() < children.size()) all.push_back(std::to_string(all.size()));
  return all;
}

Fields import_arrow(const ArrowType& type, const ArrowSchema& schema, ArrowArray* array, Site site) {
  if (array == nullptr) throw FormatError(describe(site, "the pointer is null"));
  if (array->release == nullptr || schema.release == nullptr)
    throw FormatError(describe(site, fmt::format("the {} has been released or taken over already",
                                                 array->release == nullptr ? "array" : "schema")));
  return Importer(site).run(type, schema, array);
}

} // namespace espalier::detail
