// What the C tests of the shader API share.

#include <relume.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define SUCCEEDS(call) expect(call, RELUME_OK, "", __LINE__)
#define FAILS(call, status, cause) expect(call, status, cause, __LINE__)

static RelumeCompiler *compiler;
static RelumeError *error;

static void check(bool holds, const char *what, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: %s: %s\n", line, what, relume_error_message(error));
        exit(1);
    }
}

static void expect(RelumeStatus status, RelumeStatus wanted, const char *cause, int line) {
    check(status == wanted && (error == NULL) == (wanted == RELUME_OK), "another status", line);
    check(strstr(relume_error_message(error), cause) != NULL, "another cause", line);
    relume_error_free(error);
    error = NULL;
}

// Reads a file to an odd address, with a NUL after it. It lasts until the next call.
static RelumeInput load(const char *path) {
    static uint32_t storage[1 << 16];
    char *start = (char *)storage + 1;
    FILE *file = fopen(path, "rb");
    CHECK(file != NULL);
    size_t size = fread(start, 1, sizeof storage - 2, file);
    start[size] = 0;
    fclose(file);
    RelumeInput input = {start, size, RELUME_FORMAT_DETECT, NULL, NULL};
    return input;
}

static bool have_the_same_code(const RelumeOutput *a, const RelumeOutput *b) {
    size_t a_count, b_count;
    const uint32_t *a_words = relume_output_words(a, &a_count), *b_words = relume_output_words(b, &b_count);
    return a_count > 0 && a_count == b_count && memcmp(a_words, b_words, a_count * sizeof *a_words) == 0;
}
