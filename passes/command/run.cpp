#include "run.hpp"

#include <thread>

namespace espalier::tree::command {
namespace {

Nodes group_numbers(const Vector<Nodes>& groups) {
  const Nodes members = concat(groups);
  return scatter(members, members, concat(imap(groups, [](const Index& k, const Nodes& group) {
                   return fill(group.size(), cast<std::int32_t>(k));
                 })));
}

Nodes column_named(const std::string& name, const Nodes& depth, const Vector<bool>& marked) {
  if (name == "parent") return parents(depth);
  if (name == "size") return subtree_sizes(depth);
  if (name == "sibling") return sibling_index(depth);
  if (name == "coordinates") return flatten(coordinates(depth));
  if (name == "ancestor") return closest_ancestor(depth, marked);
  return name == "group" ? group_numbers(group_by_ancestor(depth, marked)) : cast<std::int32_t>(marked);
}

} // namespace

Run::Run(const Request& request, const Engine& engine, bool explains)
    : request_(request), engine_(engine), explains_(explains),
      column_names_(request.output == Output::dot     ? std::vector<std::string>{"parent", "marked"}
                    : request.output == Output::table ? request.columns
                                                      : std::vector<std::string>()) {}

int Run::threads() const {
  const int asked = engine_.options().threads;
  return asked > 0 ? asked : std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

double Run::lap() {
  const auto now = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(now - std::exchange(lap_start_, now)).count();
}

Nodes Run::columns_of(const Nodes& depth, const Vector<bool>& marked) const {
  Nodes columns;
  for (const std::string& name : column_names_)
    columns = concat(columns, materialize(column_named(name, depth, marked)));
  return columns;
}

std::string Run::view(std::span<const std::int32_t> depth, const Labels& labels) const {
  std::vector<Column> columns;
  const std::size_t levels = depth.empty() ? 0 : static_cast<std::size_t>(std::ranges::max(depth)) + 1;
  for (const std::int32_t* next = columns_.data(); const std::string& name : column_names_) {
    next +=
        columns.emplace_back(name, std::span(next, depth.size() * (name == "coordinates" ? levels : 1))).values.size();
  }
  return request_.output == Output::dot ? write_dot(columns[0].values, labels, columns[1].values)
                                        : write_table(depth, labels, request_.format == Format::json, columns);
}

Outcome Run::finish(std::string text) {
  outcome_.text = std::move(text);
  outcome_.times.write = lap();
  return std::move(outcome_);
}

} // namespace espalier::tree::command
