// Problems of GradBench (github.com/gradbench/gradbench), written from their definitions.
#pragma once

#include <espalier/espalier.hpp>

namespace gradbench {

using Real = espalier::Exp<double>;
using Reals = espalier::Vector<double>;
using Grid = espalier::Matrix<double>;

/// The log-likelihood of a Gaussian mixture with a Wishart prior, without its constant terms. Each row of `factors` has
/// the logarithms of a triangular matrix's diagonal, and then the rows below that.
Real gmm(const Reals& weights, const Grid& means, const Grid& factors, const Grid& points);
/// The loss of an LSTM with diagonal weights that predicts each row of `sequence` from the one before it.
Real lstm(const Grid& layers, const Grid& outer, const Grid& sequence);
Real kmeans(const Grid& centroids, const Grid& points);
/// The step of Newton's method for `kmeans`, whose Hessian is diagonal.
Grid kmeans_direction(const Grid& centroids, const Grid& points);
Real lse(const Reals& x);
Real llsq(const Reals& x, const espalier::Index& samples);
/// The sum of the solution at time 2. The last component alone, which GradBench takes, is 0 for a long `x`.
Real ode(const Reals& x, const espalier::Index& steps);
/// The reprojection error of one observation. `x` has a camera of 11 numbers, a point and a weight.
Reals reprojection(const Reals& x, const Reals& feature);
/// The saddle point of |x|^2 - |y|^2 by gradient descent within gradient descent, both in reverse mode.
Reals saddle(const Reals& start);

} // namespace gradbench
