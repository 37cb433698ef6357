// Runs during the build, and writes the functions that app.cpp calls to the folder that it is given.
#include <espalier/espalier.hpp>

namespace es = espalier;

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const auto saxpy = es::compile([](es::Exp<float> a, es::Vector<float> x, es::Vector<float> y) { return a * x + y; });
  es::export_function(saxpy, "saxpy", arguments[1]);
  es::export_function(es::compile([](es::Vector<float> x) { return es::sum(x); }), "total", arguments[1]);
}
