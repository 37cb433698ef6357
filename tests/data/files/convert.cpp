// Loads and saves files for `files_test.py`. Each line of input is a command, with tabs between its words:
//
//   npy|map|png TYPE FROM TO    loads or maps FROM, and saves it as TO, in the format of its ending, or for "-" prints
//   it
//
// Each answer ends with a zero byte.
#include <espalier/espalier.hpp>

#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

namespace es = espalier;

namespace {

using Words = std::vector<std::string>;

bool is_mapped(const std::string& path) {
  std::ostringstream maps;
  maps << std::ifstream("/proc/self/maps").rdbuf();
  return maps.str().find(path) != std::string::npos;
}

template <class T> void convert(const Words& words) {
  constexpr bool is_sample = std::is_same_v<T, std::uint8_t> || std::is_same_v<T, std::uint16_t>;
  const std::string& from = words.at(2);
  const std::string& to = words.at(3);
  es::Array<T> array;
  if constexpr (is_sample) {
    if (words[0] == "png") array = es::load_png<T>(from);
  }
  if (words[0] == "npy") array = es::load_npy<T>(from);
  if (words[0] == "map") array = es::map_npy<T>(from);
  const es::Tensor<T> tensor = es::run(array);
  if (to == "-") {
    std::cout << tensor;
    return;
  }
  std::cout << (is_mapped(from) ? "mapped" : "");
  if constexpr (is_sample) {
    if (to.ends_with(".png")) es::save_png(to, tensor);
  }
  if (!to.ends_with(".png")) es::save_npy(to, tensor);
}

void obey(const Words& words) {
  static const std::map<std::string, void (*)(const Words&)> by_type{{"bool", convert<bool>},
                                                                     {"int8", convert<std::int8_t>},
                                                                     {"int16", convert<std::int16_t>},
                                                                     {"int32", convert<std::int32_t>},
                                                                     {"int64", convert<std::int64_t>},
                                                                     {"uint8", convert<std::uint8_t>},
                                                                     {"uint16", convert<std::uint16_t>},
                                                                     {"uint32", convert<std::uint32_t>},
                                                                     {"uint64", convert<std::uint64_t>},
                                                                     {"float32", convert<float>},
                                                                     {"float64", convert<double>},
                                                                     {"complex64", convert<std::complex<float>>},
                                                                     {"complex128", convert<std::complex<double>>}};
  try {
    by_type.at(words.at(1))(words);
  } catch (const es::FormatError& error) {
    std::cout << "FormatError: " << error.what();
  } catch (const es::FileError& error) {
    std::cout << "FileError: " << error.what();
  } catch (const es::ShapeError& error) {
    std::cout << "ShapeError: " << error.what();
  }
}

} // namespace

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    Words words;
    std::istringstream stream(line);
    for (std::string word; std::getline(stream, word, '\t');) words.push_back(word);
    obey(words);
    std::cout << '\0' << std::flush;
  }
}
