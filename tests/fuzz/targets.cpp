// The targets of libFuzzer. ESPALIER_FUZZ names the reader to test. A reader may refuse its input with the error that
// it documents; any other error, and a broken round trip, is a bug.
#include "cache/archive.hpp"
#include "scheme.hpp"

#include <espalier/tree_rules.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

namespace es = espalier;
namespace command = espalier::tree::command;

namespace {

void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(claim);
}

/// What is written must read back as the same tree, and be written the same way again.
void round_trip(const std::string& bytes, es::tree::Document (*read)(const es::tree::Source&),
                std::string (*write)(const es::tree::Document&)) {
  const es::tree::Source source("input", bytes);
  const es::tree::Document document = read(source);
  const std::string text = write(document);
  try {
    const es::tree::Source written("output", text);
    const es::tree::Document again = read(written);
    require(again.depth == document.depth, "the tree keeps its shape");
    require(std::ranges::equal(again.data, document.data, {}, &es::tree::Datum::kind, &es::tree::Datum::kind),
            "the nodes keep their kinds");
    require(write(again) == text, "the text is stable");
  } catch (const es::FormatError& error) {
    require(false, error.what());
  }
}

void fuzz_sexp(const std::string& bytes) { round_trip(bytes, es::tree::read_sexp, es::tree::write_sexp); }
/// Rules that were read must also be traced without an error.
void fuzz_rules(const std::string& bytes) {
  const auto lists = bytes.size() % 2 == 0 ? es::tree::ListsAre::terms : es::tree::ListsAre::data;
  es::tree::Symbols symbols;
  es::tree::rewrite(es::tree::Forest(es::tree::Nodes()), {}, {},
                    es::tree::read_rules({"input", bytes}, symbols, lists));
}

void fuzz_json_lines(const std::string& bytes) {
  round_trip(bytes, es::tree::read_json_lines, es::tree::write_json_lines);
}
void fuzz_json(const std::string& bytes) { round_trip(bytes, es::tree::read_json, es::tree::write_json); }

void fuzz_scheme(const std::string& bytes) {
  const es::tree::Source source("input", bytes);
  const command::Code code = command::expand_scheme(es::tree::read_sexp(source), source).code;
  require(code.role.size() == code.depth.size() && code.value.size() == code.depth.size(), "the columns are as long");
  for (std::int32_t before = -1; const std::int32_t depth : code.depth)
    require(depth >= 0 && depth <= std::exchange(before, depth) + 1, "the depths are those of a forest");
}

template <class T> void read_every_element(const std::string& path, std::size_t bytes) {
  static const es::Engine interpreter({.target = es::Target::interpreter});
  try {
    require(static_cast<std::size_t>(interpreter.run(es::load_npy<T>(path)).size()) * sizeof(T) < bytes,
            "the elements are in the file");
  } catch (const es::FormatError&) { // NOLINT(bugprone-empty-catch): it may hold another type.
  }
}

void fuzz_npy(const std::string& bytes) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes), "it is written");
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  read_every_element<bool>(path, bytes.size());
  read_every_element<std::int16_t>(path, bytes.size());
  read_every_element<std::complex<double>>(path, bytes.size());
}

/// The input is a cache entry without its checksum, because no mutated input would pass that check. Its code is not
/// run.
void fuzz_cache(const std::string& bytes) {
  using namespace espalier::detail;
  try {
    stored_kernel_from(bytes);
  } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch): it may still be a program.
  }
  std::optional<StoredProgram> program;
  try {
    program = program_from(bytes);
    for (const std::string& kernel : program->kernels) kernel_from(kernel);
  } catch (const std::runtime_error&) {
    return;
  }
  const std::string written = bytes_of(*program);
  require(bytes_of(program_from(written)) == written, "the entry is stable");
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t count) {
  static const std::map<std::string, void (*)(const std::string&)> targets{
      {"sexp", fuzz_sexp},   {"json", fuzz_json}, {"jsonl", fuzz_json_lines}, {"scheme", fuzz_scheme},
      {"rules", fuzz_rules}, {"npy", fuzz_npy},   {"cache", fuzz_cache}};
  static const char* const name = std::getenv("ESPALIER_FUZZ");
  try {
    targets.at(name != nullptr ? name : "")({bytes, bytes + count});
  } catch (const es::FormatError&) { // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
