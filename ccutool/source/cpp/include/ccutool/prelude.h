// Included before every file, and precompiled. It names none of the vendor's types, since a
// user's own headers may define those. <memory> is left out: it would declare `time` and `clock`.
#ifndef CCUTOOL_PRELUDE_H
#define CCUTOOL_PRELUDE_H
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <ccutool/chevron.h>
#endif
