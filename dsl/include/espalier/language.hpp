// The whole language, without the means to run it.
#pragma once

#include <espalier/control.hpp>
#include <espalier/derivatives.hpp>
#include <espalier/detail/math_lookup.hpp>
#include <espalier/elementwise.hpp>
#include <espalier/error.hpp>
#include <espalier/files.hpp>
#include <espalier/fold.hpp>
#include <espalier/functions.hpp>
#include <espalier/input.hpp>
#include <espalier/make.hpp>
#include <espalier/nested.hpp>
#include <espalier/operators.hpp>
#include <espalier/products.hpp>
#include <espalier/rearrange.hpp>
#include <espalier/recurrence.hpp>
#include <espalier/reducer.hpp>
#include <espalier/scan.hpp>
#include <espalier/scatter.hpp>
#include <espalier/search.hpp>
#include <espalier/select.hpp>
#include <espalier/sort.hpp>
#include <espalier/stencil.hpp>
#include <espalier/text.hpp>
