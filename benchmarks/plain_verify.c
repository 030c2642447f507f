/* The peer of `verify`: masks and checksums only, with none of the warnings. */
#include <stdint.h>
#include <stdio.h>

#define MASK 0x5CDF123Au

int main(int argc, char **argv) {
    static uint32_t block[4096][16];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    size_t count, bad = 0;
    if (!file) return 2;
    while ((count = fread(block, sizeof block[0], 4096, file)) > 0) {
        for (size_t i = 0; i < count; i++) {
            uint32_t valid = block[i][12], sum = MASK ^ valid;
            for (int word = 0; word < 16; word++) sum ^= block[i][word];
            bad += sum != 0 || (valid != MASK && valid != ~MASK);
        }
    }
    printf("%zu bad\n", bad);
    return bad != 0;
}
