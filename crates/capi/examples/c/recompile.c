// Recompiles a SPIR-V, DXIL or DXBC shader from standard input to SPIR-V on standard output.

#include <relume.h>
#include <stdio.h>

int main(void) {
    static unsigned char code[1 << 24];
    RelumeInput input = {.code = code, .size = fread(code, 1, sizeof code, stdin)};

    RelumeCompiler *compiler = relume_compiler_new();
    RelumeOutput *output;
    RelumeError *error;
    RelumeStatus status = relume_compile(compiler, &input, NULL, &output, &error);
    if (status == RELUME_OK) {
        size_t count;
        const uint32_t *words = relume_output_words(output, &count);
        fwrite(words, sizeof *words, count, stdout);
    } else {
        fprintf(stderr, "%s\n", relume_error_message(error));
    }

    relume_error_free(error);
    relume_output_free(output);
    relume_compiler_free(compiler);
    return status != RELUME_OK;
}
