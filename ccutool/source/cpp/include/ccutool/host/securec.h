// The bounded string calls that CANN's programs use. Each fails if the result would not fit.
#pragma once
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>

using errno_t = int;
#define EOK 0

inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t size) {
    if (!to || !from || size > room) return ERANGE;
    std::memmove(to, from, size);
    return EOK;
}

inline errno_t memmove_s(void* to, size_t room, const void* from, size_t size) {
    return memcpy_s(to, room, from, size);
}

inline errno_t memset_s(void* to, size_t room, int value, size_t size) {
    if (!to || size > room) return ERANGE;
    std::memset(to, value, size);
    return EOK;
}

inline errno_t strncpy_s(char* to, size_t room, const char* from, size_t most) {
    const size_t length = from ? strnlen(from, most) : 0;
    if (length >= room || memcpy_s(to, room, from, length) != EOK) return ERANGE;
    to[length] = 0;
    return EOK;
}

inline errno_t strcpy_s(char* to, size_t room, const char* from) {
    return strncpy_s(to, room, from, room);
}

inline errno_t strncat_s(char* to, size_t room, const char* from, size_t most) {
    const size_t used = to ? strnlen(to, room) : room;
    return used < room ? strncpy_s(to + used, room - used, from, most) : ERANGE;
}

inline errno_t strcat_s(char* to, size_t room, const char* from) {
    return strncat_s(to, room, from, room);
}

inline int vsprintf_s(char* to, size_t room, const char* format, va_list values) {
    const int length = std::vsnprintf(to, room, format, values);
    return static_cast<size_t>(length) < room ? length : -1;
}

inline int vsnprintf_s(char* to, size_t room, size_t most, const char* format, va_list values) {
    return vsprintf_s(to, most < room ? most + 1 : room, format, values);
}

inline int sprintf_s(char* to, size_t room, const char* format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vsprintf_s(to, room, format, values);
    va_end(values);
    return length;
}

inline int snprintf_s(char* to, size_t room, size_t most, const char* format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vsnprintf_s(to, room, most, format, values);
    va_end(values);
    return length;
}
