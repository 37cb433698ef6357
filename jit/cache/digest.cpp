#include "cache/digest.hpp"

#include <xxhash.h>

namespace espalier::detail {
namespace {

class Words {
public:
  void add(const auto&... numbers) { (words_.push_back(static_cast<Bits>(numbers)), ...); }

  void add_list(const auto& list) {
    add(list.size());
    for (const auto number : list) add(number);
  }

  /// Of the marks, code generation reads only these three.
  void add_instruction(const ir::Instruction& instruction) {
    add(instruction.code, instruction.op, instruction.type, instruction.rank, bool{instruction.marks.commutative},
        bool{instruction.marks.lifted}, bool{instruction.marks.finds_fault}, instruction.number);
    add_list(instruction.operands);
    add_list(instruction.groups);
  }

  void add_tiles(const TileTraits& tiles) {
    add(tiles.stages.size(), tiles.state.size(), tiles.depth, tiles.cyclic_axes);
    for (const Margins& stage : tiles.stages) {
      for (const Margin& margin : stage) add(margin.before, margin.after);
    }
    for (const Margin& margin : tiles.growth) add(margin.before, margin.after);
    for (const TiledState& field : tiles.state) add(field.old_buffer, field.new_buffer);
    add_list(tiles.buffers);
    add_list(tiles.tile);
  }

  [[nodiscard]] Digest digest() const { return digest_of(words_); }

private:
  std::vector<Bits> words_;
};

} // namespace

Digest digest_of(std::span<const Bits> words) {
  const XXH128_hash_t hash = XXH3_128bits(words.data(), words.size_bytes());
  return {hash.high64, hash.low64};
}

Digest digest_of(const ir::Kernel& kernel) {
  Words words;
  words.add(kernel.program.size(), kernel.members.size(), kernel.sequence.value_or(0), kernel.scalars, kernel.inputs,
            kernel.outputs, kernel.traits.outer_axes);
  const KeyTraits& keys = kernel.traits.keys;
  words.add(kernel.traits.form, keys.type, keys.payload_bytes, keys.positions, keys.per_row, keys.from_right,
            keys.or_equal);
  words.add_list(kernel.indices);
  for (ir::Id id = 0; id < kernel.program.size(); ++id) words.add_instruction(kernel.program[id]);
  for (const ir::Member& member : kernel.members) {
    words.add_instruction(encode(member.operation));
    words.add(member.stage, member.tile_stage, member.buffer.value_or(SIZE_MAX));
    words.add_list(member.outputs);
  }
  for (const ir::Interior& interior : kernel.interiors) {
    words.add_list(ir::join(interior.begin, interior.end));
    words.add(interior.forms.size());
    for (const auto& [general, form] : interior.forms) words.add(general, form);
  }
  words.add_tiles(kernel.traits.tiles);
  return words.digest();
}

} // namespace espalier::detail
