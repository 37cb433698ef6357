// Expression flattening, or conversion to A-normal form (Flanagan et al., PLDI 1993): every operand that is not an atom
// gets a name in a block around its statement.
//
// The walk keeps a stack of the atoms that stand for the operands so far. Once it has left the last operand of a node,
// it writes that node, with those atoms as its children. If the node is an operand itself, it is written as the value
// of a new temporary, and that temporary goes on the stack.
#include "program_writer.hpp"

namespace espalier::tree {
namespace {

Truth takes_operands(const Role& own) { return is_any(own, role::call, role::operation, role::assignment); }

/// What both walks know of the node that they visit.
class OperandWalk {
public:
  OperandWalk(const Program& program, const Marks& is_assigned, const Batch& batch)
      : walk(program.depth, batch.size()), program_(program), is_assigned_(is_assigned), last_operand_(walk, -1) {}

  /// Call this on entering each node. Gives whether it is an operand; a condition's test counts as one.
  Truth enter(const Node& node) {
    const Role own = at(program_.role, node);
    last_operand_.set(cond(takes_operands(own), INT32_MAX, cond(own == role::condition, node + 1, -1)));
    return is_operand(node);
  }
  [[nodiscard]] Truth is_operand(const Node& node) const { return node <= last_operand_.parent(); }
  [[nodiscard]] Truth is_test(const Node& node) const { return node == last_operand_.parent(); }
  /// Such a variable needs a temporary too if a later operand is not an atom, because that operand may assign it.
  [[nodiscard]] Truth may_change(const Node& node) const {
    return gather_or(is_assigned_, cond(at(program_.role, node) == role::variable, at(program_.value, node), -1),
                     false);
  }

  Walk walk;

private:
  const Program& program_;
  const Marks& is_assigned_;
  Attribute<std::int32_t> last_operand_;
};

/// Gives each node's last operand that is not an atom or else -1, and counts the temporaries and the new blocks.
std::tuple<Nodes, Node, Node> find_complex_operands(const Program& program, const Marks& is_assigned,
                                                    const Batch& batch) {
  OperandWalk operands(program, is_assigned, batch);
  Table<std::int32_t> last_complex = batch.by_node<std::int32_t>(-1);
  Attribute<std::int32_t> self(operands.walk, -1);
  Attribute<std::int32_t> changing(operands.walk, 0); // Its operands that may change, since the last complex one.
  Attribute<bool> needs_block(operands.walk, false);  // It is a statement that has no block yet.
  Local<std::int32_t> temporaries;
  Local<std::int32_t> blocks;
  operands.walk.run(batch, [&](const Node& node) {
    const Truth is_operand = operands.enter(node);
    self.set(node);
    changing.set(0);
    needs_block.set(!is_operand);
    when(is_operand & operands.may_change(node), [&] { changing.set_parent(changing.parent() + 1); });
    when(is_operand & !is_atom(at(program.role, node)), [&] {
      last_complex.set(self.parent(), node);
      temporaries = temporaries + changing.parent() + 1;
      blocks = blocks + as_nodes(needs_block.parent());
      changing.set_parent(0);
      needs_block.set_parent(false);
    });
  });
  return {last_complex.contents(), temporaries.now(), blocks.now()};
}

class Flattener {
public:
  Flattener(const Program& program, const Marks& is_assigned, const Nodes& last_complex, const Batch& batch,
            const Node& size, const Node& first_temporary)
      : program_(program), last_complex_(last_complex), operands_(program, is_assigned, batch), out_(program, size),
        stack_(batch.size(), {}), next_temporary_(first_temporary), self_(operands_.walk, -1),
        depth_(operands_.walk, -1), temporary_(operands_.walk, -1), base_(operands_.walk, 0) {
    operands_.walk.run(batch, [&](const Node& node) { enter(node); }, [&](const Node& node) { leave(node); });
  }

  [[nodiscard]] Vector<ProgramNode> nodes() const { return out_.nodes(); }

private:
  void enter(const Node& node) {
    const Role own = at(program_.role, node);
    const Truth is_operand = operands_.enter(node);
    self_.set(node);
    temporary_.set(-1);
    when(
        is_operand,
        [&] {
          const Truth is_overtaken = operands_.may_change(node) & (node < gather_or(last_complex_, self_.parent(), -1));
          when((!is_atom(own)) | is_overtaken, [&] {
            // Its binder is beside its parent, or beside its parent's binder.
            depth_.set(depth_.parent() + as_nodes(temporary_.parent() < 0));
            temporary_.set(next_temporary_);
            next_temporary_ = next_temporary_ + 1;
          });
        },
        [&] {
          const Truth needs_block = at(last_complex_, node) >= 0;
          when(needs_block, [&] { out_.write(depth_.parent() + 1, role::block, 0, node); });
          depth_.set(depth_.parent() + 1 + as_nodes(needs_block));
        });
    base_.set(height_);
    when(((!is_operand) | (temporary_.own() >= 0)) & !(takes_operands(own) | (own == role::condition)),
         [&] { write_with_operands(node, depth_.own(), temporary_.own(), height_.now()); });
  }

  void leave(const Node& node) {
    when(takes_operands(at(program_.role, node)),
         [&] { write_with_operands(node, depth_.own(), temporary_.own(), base_.own()); });
    when(operands_.is_operand(node), [&] {
      stack_.set(height_, std::tuple{node, temporary_.own()});
      height_ = height_ + 1;
      when(operands_.is_test(node),
           [&] { write_with_operands(node - 1, depth_.parent(), temporary_.parent(), base_.parent()); });
    });
  }

  /// Writes a node, after the binder of its temporary if it has one. Its operands are on the stack from `base` on.
  void write_with_operands(const Node& node, const Node& depth, const Node& temporary, const Node& base) {
    when(temporary >= 0, [&] { out_.write(depth - 1, role::binder, temporary, node); });
    out_.copy(depth, node);
    for_range(base, height_.now(), [&](const Node& k) {
      const auto [operand, name] = stack_[k];
      out_.write(depth + 1, cond(name < 0, at(program_.role, operand), role::variable),
                 cond(name < 0, at(program_.value, operand), name), operand);
    });
    height_ = base;
  }

  const Program& program_;
  const Nodes& last_complex_;
  OperandWalk operands_;
  ProgramWriter out_;
  Table<std::tuple<std::int32_t, std::int32_t>> stack_; ///< An operand, and its temporary or -1.
  Local<std::int32_t> height_, next_temporary_;
  /// A node's number, its new depth, its temporary or -1, and the height of the stack below its operands.
  Attribute<std::int32_t> self_, depth_, temporary_, base_;
};

} // namespace

Program flatten_expressions(const Program& unchecked) {
  const detail::InPass pass("flatten_expressions");
  const Program program = fitted(unchecked, "flatten_expressions");
  const Batches batches(program.depth);
  const Marks is_assigned = assigned_variables(program, batches.roots);
  const auto [rows, temporaries, blocks] =
      batches.map([&](const Batch& batch) { return find_complex_operands(program, is_assigned, batch); });
  const Nodes last_complex = concat(rows);
  const Nodes added = materialize(2 * temporaries + blocks);
  const Nodes first_temporary = exclusive_scan(temporaries, as_nodes(program.names.size()), std::plus{});
  const auto nodes = batches.map([&](const Batch& batch) {
    return Flattener(program, is_assigned, last_complex, batch, batch.size() + batch.own(added),
                     batch.own(first_temporary))
        .nodes();
  });
  return program_of(concat(nodes), concat(program.names, fill(sum(temporaries), -1)));
}

} // namespace espalier::tree
