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

/// The children of a node up to this one are operands. A condition's test counts as one.
Node last_operand_of(const Role& own, const Node& node) {
  return cond(takes_operands(own), INT32_MAX, cond(own == role::condition, node + 1, -1));
}

/// An assigned variable needs a temporary too if a later operand is not an atom, because that operand may assign it.
Truth may_change(const Program& program, const Marks& is_assigned, const Node& node) {
  return gather_or(is_assigned, cond(at(program.role, node) == role::variable, at(program.value, node), -1), false);
}

/// Gives each node's last operand that is not an atom or else -1, and counts the temporaries and the new blocks.
std::tuple<Nodes, Node, Node> find_complex_operands(const Program& program, const Marks& is_assigned,
                                                    const Batch& batch) {
  Walk walk(batch);
  Scratch<std::int32_t> last_complex(batch, -1);
  Attribute<std::int32_t> self(walk, -1);
  Attribute<std::int32_t> last_operand(walk, -1);
  Attribute<std::int32_t> changing(walk, 0); // Its operands that may change, since the last complex one.
  Attribute<bool> needs_block(walk, false);  // It is a statement that has no block yet.
  Local<std::int32_t> temporaries;
  Local<std::int32_t> blocks;
  walk.run([&](const Node& node) {
    const Role own = at(program.role, node);
    const Truth is_operand = node <= last_operand.parent();
    self.set(node);
    last_operand.set(last_operand_of(own, node));
    changing.set(0);
    needs_block.set(!is_operand);
    when(is_operand & may_change(program, is_assigned, node), [&] { changing.set_parent(changing.parent() + 1); });
    when(is_operand & !is_atom(own), [&] {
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
      : program_(program), is_assigned_(is_assigned), last_complex_(last_complex), walk_(batch), out_(program, size),
        stack_(batch.size(), {}), next_temporary_(first_temporary), frame_(walk_, Frame{-1, -1, 0}),
        operands_(walk_, std::tuple{-1, -1}) {
    walk_.run([&](const Node& node) { enter(node); }, [&](const Node& node) { leave(node); });
  }

  [[nodiscard]] Vector<ProgramNode> nodes() const { return out_.nodes(); }

private:
  /// A node's new depth, its temporary or -1, and the height of the stack below its operands.
  using Frame = std::tuple<std::int32_t, std::int32_t, std::int32_t>;

  void enter(const Node& node) {
    const Truth is_operand = node <= get<0>(operands_.own());
    Local<bool> stays = is_atom(at(program_.role, node));
    when(stays & (node < get<1>(operands_.own())), [&] { stays = !may_change(program_, is_assigned_, node); });
    when(
        stays,
        [&] {
          when(
              is_operand,
              [&] {
                push(node, -1);
                when(node == get<0>(operands_.own()), [&] { write_with_operands(node - 1, frame_.own()); });
              },
              [&] { out_.copy(get<0>(frame_.own()) + 1, node); });
        },
        [&] { open(node, is_operand); });
  }

  void open(const Node& node, const Truth& is_operand) {
    const Node last_complex = at(last_complex_, node);
    Local<std::int32_t> depth = get<0>(frame_.own()) + 1;
    Local<std::int32_t> temporary = -1;
    when(
        is_operand,
        [&] {
          // Its binder is beside its parent, or beside its parent's binder.
          depth = depth - as_nodes(get<1>(frame_.own()) >= 0);
          temporary = next_temporary_.now();
          next_temporary_ = next_temporary_ + 1;
        },
        [&] {
          when(last_complex >= 0, [&] {
            out_.write(depth, role::block, 0, node);
            depth = depth + 1;
          });
        });
    const Node last_operand = last_operand_of(at(program_.role, node), node);
    walk_.open();
    operands_.set(std::tuple{last_operand, last_complex});
    frame_.set(std::tuple{depth.now(), temporary.now(), height_.now()});
    when(last_operand < 0, [&] { write(node, depth, temporary); });
  }

  void leave(const Node& node) {
    when(get<0>(operands_.own()) == INT32_MAX, [&] { write_with_operands(node, frame_.own()); });
    const Node temporary = get<1>(frame_.own());
    when(temporary >= 0, [&] {
      push(node, temporary);
      when(node == get<0>(operands_.parent()), [&] { write_with_operands(node - 1, frame_.parent()); });
    });
  }

  void push(const Node& operand, const Node& temporary) {
    stack_.set_inside(height_, std::tuple{operand, temporary});
    height_ = height_ + 1;
  }

  void write(const Node& node, const Node& depth, const Node& temporary) {
    when(temporary >= 0, [&] { out_.write(depth - 1, role::binder, temporary, node); });
    out_.copy(depth, node);
  }

  void write_with_operands(const Node& node, const Exp<Frame>& frame) {
    const Node depth = get<0>(frame);
    write(node, depth, get<1>(frame));
    for_range(get<2>(frame), height_.now(), [&](const Node& k) {
      const auto [operand, temporary] = stack_.inside(k);
      out_.write(depth + 1, cond(temporary < 0, at(program_.role, operand), role::variable),
                 cond(temporary < 0, at(program_.value, operand), temporary), operand);
    });
    height_ = min(height_, get<2>(frame));
  }

  const Program& program_;
  const Marks& is_assigned_;
  const Nodes& last_complex_;
  Walk walk_;
  ProgramWriter out_;
  Scratch<std::tuple<std::int32_t, std::int32_t>> stack_; ///< An operand, and its temporary or -1.
  Local<std::int32_t> height_, next_temporary_;
  Attribute<Frame> frame_;
  Attribute<std::tuple<std::int32_t, std::int32_t>> operands_; ///< A node's last operand, and its last complex one.
};

} // namespace

Program flatten_expressions(const Program& program) {
  const detail::InPass pass("flatten_expressions");
  const Program input = fitted(program, "flatten_expressions");
  const Batches batches({}, input.depth);
  const Marks is_assigned = assigned_variables(input, batches.roots());
  const auto [rows, temporaries, blocks] =
      batches.map([&](const Batch& batch) { return find_complex_operands(input, is_assigned, batch); });
  const Nodes last_complex = concat(rows);
  const Nodes added = materialize(2 * temporaries + blocks);
  const Nodes first_temporary = exclusive_scan(temporaries, as_nodes(input.names.size()), std::plus{});
  const auto nodes = batches.map([&](const Batch& batch) {
    return Flattener(input, is_assigned, last_complex, batch, batch.size() + at(added, batch),
                     at(first_temporary, batch))
        .nodes();
  });
  return program_of(concat(nodes), concat(input.names, fill(sum(temporaries), -1)));
}

} // namespace espalier::tree
