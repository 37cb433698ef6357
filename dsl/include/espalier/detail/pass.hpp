// Lets profiles and explanations say which pass a kernel belongs to.
#pragma once

namespace espalier::detail {

/// While this lives, the nodes that its thread makes belong to the pass `name`, unless an outer one has named another.
class InPass {
public:
  explicit InPass(const char* name);
  InPass(const InPass&) = delete;
  InPass& operator=(const InPass&) = delete;
  ~InPass();

private:
  const char* outer_;
};

} // namespace espalier::detail
