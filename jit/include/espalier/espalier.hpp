// All of Espalier: the language, and the engine that runs it.
#pragma once

#include <espalier/engine.hpp>
#include <espalier/export.hpp>
#include <espalier/language.hpp>
