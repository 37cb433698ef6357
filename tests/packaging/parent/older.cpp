// The parent's own code keeps the parent's standard.
static_assert(__cplusplus == 201402L, "Espalier changed the C++ standard");

int main() {}
