// Included before every file, and precompiled. It names none of the vendor's types, since a
// user's own headers may define those.
#ifndef CCUTOOL_PRELUDE_H
#define CCUTOOL_PRELUDE_H
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <ccutool/chevron.h>
#endif
