// How the headers and the fakes talk to ccutool, which makes every decision. The messages are
// declared in Python, and <ccutool/messages.h> is generated from them.
#pragma once
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

namespace ccutool::wire {

using Numbers = std::vector<uint64_t>;

// A number, an enum or a pointer, as 64 bits.
struct Word {
    uint64_t value;

    Word() = default;
    Word(std::nullptr_t) : value(0) {}
    template <class T>
    Word(T* pointer) : value(reinterpret_cast<uint64_t>(pointer)) {}
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>>>
    Word(T number) : value(static_cast<uint64_t>(number)) {}
    operator uint64_t() const { return value; }
};

// The answer to a request. A Row is a number, or a struct of numbers.
template <class Row>
struct Reply {
    int status;  // 0 is success
    std::vector<Row> rows;

    Row first() const { return rows.empty() ? Row{} : rows.front(); }
};

// Returns the numbers of a row.
template <class Row>
Numbers numbers_of(const Row& row) {
    Numbers numbers(sizeof row / sizeof(uint64_t));
    std::memcpy(numbers.data(), &row, sizeof row);
    return numbers;
}

// One message on its way out. It carries its thread's id and call stack.
class Frame {
public:
    Frame(const char* name, uint16_t fields);
    Frame& add(Word number);
    Frame& add(const Numbers& numbers);
    Frame& add(const char* text);  // null is empty

    void tell();
    template <class Row>
    Reply<Row> ask() {
        const Reply<uint64_t> words = exchange();
        Reply<Row> reply{words.status,
                         std::vector<Row>(words.rows.size() * sizeof(uint64_t) / sizeof(Row))};
        if (!reply.rows.empty())
            std::memcpy(reply.rows.data(), words.rows.data(), reply.rows.size() * sizeof(Row));
        return reply;
    }

private:
    Reply<uint64_t> exchange();
    std::string bytes_;
};

}  // namespace ccutool::wire
