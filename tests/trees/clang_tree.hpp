// The syntax trees of real headers, from libclang.
#pragma once

#include <clang-c/Index.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

class ClangTree {
public:
  /// The name's ending chooses the language.
  ClangTree(const char* name, const std::string& text) {
    CXUnsavedFile file{.Filename = name, .Contents = text.c_str(), .Length = text.size()};
    const std::vector arguments{std::string_view(name).ends_with(".c") ? "-std=gnu17" : "-std=c++20",
                                "-resource-dir=" CLANG_RESOURCES};
    unit_.reset(clang_parseTranslationUnit(index_.get(), name, arguments.data(), static_cast<int>(arguments.size()),
                                           &file, 1, 0));
    if (!unit_) throw std::runtime_error(std::string("libclang cannot parse ") + name);
    add(clang_getTranslationUnitCursor(unit_.get()), -1);
  }

  [[nodiscard]] bool is_function(std::size_t node) const {
    const CXCursorKind kind = clang_getCursorKind(cursors[node]);
    return kind == CXCursor_FunctionDecl || kind == CXCursor_CXXMethod || kind == CXCursor_Constructor ||
           kind == CXCursor_Destructor || kind == CXCursor_FunctionTemplate || kind == CXCursor_LambdaExpr;
  }

  // In pre-order.
  std::vector<CXCursor> cursors;
  std::vector<int> depth, parent, size, function;

private:
  void add(CXCursor cursor, int above) {
    const auto node = static_cast<int>(cursors.size());
    cursors.push_back(cursor);
    parent.push_back(above);
    depth.push_back(above < 0 ? 0 : depth[above] + 1);
    function.push_back(above < 0 || is_function(above) ? above : function[above]);
    size.push_back(0);
    std::vector<CXCursor> children;
    clang_visitChildren(
        cursor,
        [](CXCursor child, CXCursor /*parent*/, CXClientData list) {
          static_cast<std::vector<CXCursor>*>(list)->push_back(child);
          return CXChildVisit_Continue;
        },
        &children);
    for (const CXCursor child : children) add(child, node);
    size[node] = static_cast<int>(cursors.size()) - node;
  }

  std::unique_ptr<void, void (*)(CXIndex)> index_{clang_createIndex(0, 0), clang_disposeIndex};
  std::unique_ptr<CXTranslationUnitImpl, void (*)(CXTranslationUnit)> unit_{nullptr, clang_disposeTranslationUnit};
};

inline constexpr const char* cpp_headers =
    "#include <algorithm>\n#include <chrono>\n#include <map>\n#include <random>\n#include <regex>\n";
