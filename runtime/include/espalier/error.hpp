// The errors that a program can raise. An engine stays usable after any of them.
#pragma once

#include <stdexcept>

namespace espalier {

/// The base of every error that Espalier raises.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Shapes that differ, an impossible extent or axis, or an empty array with nothing to return.
class ShapeError : public Error {
public:
  using Error::Error;
};

/// A read or a scatter outside its array.
class BoundsError : public Error {
public:
  using Error::Error;
};

/// An integer division by zero, or a C++ integer that does not fit the type of the expression that it is used in.
class ArithmeticError : public Error {
public:
  using Error::Error;
};

/// A `check` whose condition is false.
class CheckError : public Error {
public:
  using Error::Error;
};

/// An array that could not be allocated.
class MemoryError : public Error {
public:
  using Error::Error;
};

/// A target that is missing or has failed.
class DeviceError : public Error {
public:
  using Error::Error;
};

/// A run whose progress callback asked it to stop.
class CanceledError : public Error {
public:
  using Error::Error;
};

/// A file that the system cannot open, read or write.
class FileError : public Error {
public:
  using Error::Error;
};

/// Ranks that run different programs, an operation that cannot be distributed, or a read of a tensor that is split over
/// ranks.
class DistributionError : public Error {
public:
  using Error::Error;
};

/// Text or a file that is not in the expected format.
class FormatError : public Error {
public:
  using Error::Error;
};

} // namespace espalier
