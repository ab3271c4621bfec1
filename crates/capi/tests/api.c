// Calls every function of the C API as a user would, and as one who makes mistakes would.
// Usage: api SPECIALIZED.spv, in the folder of the case "histogram". It is also valid C++.

#include "checks.h"

static bool has_word(const RelumeOutput *output, uint32_t wanted) {
    size_t count;
    const uint32_t *words = relume_output_words(output, &count);
    while (count > 0 && words[count - 1] != wanted) count--;
    return count > 0;
}

// The shader stores 1000 times its constant 0.
static void make_variants(const char *path) {
    RelumeInput input = load(path);
    RelumeProgram *program;
    RelumeOutput *output;
    RelumeOptions *options = relume_options_new();
    SUCCEEDS(relume_read(compiler, &input, options, &program, &error));
    SUCCEEDS(relume_options_set_entry_point(options, "main", &error));
    for (int32_t value = -3; value < 5; value += 5) {
        SUCCEEDS(relume_options_set_spec_constant(options, 0, (uint32_t)value, &error));
        SUCCEEDS(relume_compile_program(compiler, program, options, &output, &error));
        CHECK(has_word(output, (uint32_t)(1000 * value)) && relume_output_text(output) == NULL);
        CHECK(strstr(relume_output_reflection(output), "\"stage\":\"compute\"") && !relume_output_notice(output, 0));
        relume_output_free(output);
    }

    RelumeOptions *listed = relume_options_new();
    const char *flags[] = {"--set-spec-const-default-value", "0:7", "--freeze-spec-const", "-O", "--nonsense"};
    FAILS(relume_options_set_spirv_opt_flags(listed, flags, 5, &error), RELUME_ERROR_OPTIONS, "--nonsense");
    SUCCEEDS(relume_options_set_spirv_opt_flags(listed, flags, 4, &error));
    SUCCEEDS(relume_compile(compiler, &input, listed, &output, &error));
    CHECK(has_word(output, 7000));
    relume_output_free(output);
    relume_options_free(listed);

    RelumeOptions *copy = relume_options_clone(options);
    relume_options_free(options);
    SUCCEEDS(relume_options_set_spec_default(copy, 9, 1, &error));
    SUCCEEDS(relume_options_set_flag(copy, RELUME_FLAG_SKIP_REFLECTION, true, &error));
    SUCCEEDS(relume_options_set_level(copy, RELUME_LEVEL_NONE, &error));
    SUCCEEDS(relume_compile_program(compiler, program, copy, &output, &error));
    CHECK(!has_word(output, 2000) && relume_output_reflection(output) == NULL);
    CHECK(strstr(relume_output_notice(output, 0), "constant 9") && !relume_output_notice(output, 1));
    relume_output_free(output);
    relume_options_free(copy);
    relume_program_free(program);
}

static void use_a_cache(void) {
    RelumeInput input = load("spirv/compute.spv");
    RelumeOptions *options = relume_options_new();
    RelumeCacheKey key, other;
    SUCCEEDS(relume_cache_key(&input, NULL, &key, &error));
    SUCCEEDS(relume_cache_key(&input, options, &other, &error));
    CHECK(memcmp(&key, &other, sizeof key) == 0);
    SUCCEEDS(relume_options_set_target(options, "{\"subgroup_sizes\": [32, 32], \"lacks\": [\"float64\"]}", &error));
    SUCCEEDS(relume_cache_key(&input, options, &other, &error));
    CHECK(memcmp(&key, &other, sizeof key) != 0);

    RelumeOutput *output, *cached;
    size_t size;
    SUCCEEDS(relume_compile(compiler, &input, options, &output, &error));
    const void *entry = relume_output_to_bytes(output, &size);
    SUCCEEDS(relume_output_from_bytes(entry, size, &cached, &error));
    CHECK(have_the_same_code(output, cached) && strcmp(relume_output_assumptions(cached), "[]") == 0);
    relume_output_free(cached);
    FAILS(relume_output_from_bytes(entry, size - 1, &cached, &error), RELUME_ERROR_MALFORMED, "damaged");
    CHECK(cached == NULL);
    relume_output_free(output);
    relume_options_free(options);
}

static void compile_to_both_languages(const char *path, const RelumeState *state) {
    RelumeInput input = load(path);
    input.state = state;
    RelumeOptions *options = relume_options_new();
    RelumeOutput *output;
    SUCCEEDS(relume_options_set_direct3d(options, "{\"texel_buffers\": true}", &error));
    SUCCEEDS(relume_compile(compiler, &input, options, &output, &error));
    CHECK(has_word(output, 0x07230203) && strstr(relume_output_reflection(output), "\"workgroup_size\":[64,1,1]"));
    CHECK((strstr(relume_output_reflection(output), "texel_buffer") != NULL) == (path[0] == 'd'));
    relume_output_free(output);
    SUCCEEDS(relume_options_set_language(options, RELUME_LANGUAGE_GLSL, &error));
    SUCCEEDS(relume_options_set_glsl(options, "{}", &error));
    SUCCEEDS(relume_compile(compiler, &input, options, &output, &error));
    CHECK(strstr(relume_output_text(output), "local_size_x = 64") && relume_output_words(output, NULL) == NULL);
    relume_output_free(output);
    SUCCEEDS(relume_options_set_glsl(options, "{\"dialect\": \"OpenGl\", \"version\": 450}", &error));
    SUCCEEDS(relume_compile(compiler, &input, options, &output, &error));
    CHECK(strstr(relume_output_text(output), "#version 450\n") != NULL);
    relume_output_free(output);
    relume_options_free(options);
}

static void compile_with_env(RelumeFormat format, const char *path, const char *env) {
    RelumeState *state;
    SUCCEEDS(relume_state_from_env(format, (const char *)load(env).code, &state, &error));
    compile_to_both_languages(path, state);
    relume_state_free(state);
}

static void compile_every_format(void) {
    compile_to_both_languages("spirv/compute.spv", NULL);
    compile_to_both_languages("dxil/compute.dxil", NULL);
    compile_to_both_languages("dxbc/compute.dxbc", NULL);
    compile_with_env(RELUME_FORMAT_GCN, "gcn-aco/compute.bin", "gcn-aco/compute.env.json");
    compile_with_env(RELUME_FORMAT_MAXWELL, "maxwell/compute.dksh", "maxwell/compute.env.json");
}

// A PS4 whose user data points to two buffer descriptors.
typedef struct {
    uint32_t user_data[3], table[8];
} Console;

static bool read_console(void *context, RelumeSpace space, uint32_t index, uint64_t offset, uint32_t *words,
                         size_t count) {
    const Console *console = (const Console *)context;
    uint64_t in_table = (offset - console->user_data[2]) / 4;
    if (space == RELUME_SPACE_USER_DATA && index + count <= 3) {
        memcpy(words, console->user_data + index, 4 * count);
    } else if (space == RELUME_SPACE_MEMORY && in_table + count <= 8) {
        memcpy(words, console->table + in_table, 4 * count);
    } else {
        return false;
    }
    return true;
}

static void emulate(void) {
    const char *registers = "{\"stage\": \"compute\", \"user_data_count\": 3, \"workgroup_size\": [64, 1, 1],"
                            " \"workgroup_id_enable\": [true, false, false], \"lds_bytes\": 512}";
    Console console = {{0, 0, 0x10000000}, {0, 1, 8192, 163756, 16777216, 1, 272, 163756}};
    RelumeGuest guest = {read_console, &console};
    RelumeState *state;
    RelumeOutput *output;
    SUCCEEDS(relume_state_new(RELUME_FORMAT_GCN, registers, &state, &error));
    RelumeInput input = load("gcn-aco/compute.bin");
    input.state = state;
    input.guest = &guest;
    SUCCEEDS(relume_compile(compiler, &input, NULL, &output, &error));
    console.user_data[2] += 0x1000;
    CHECK(strstr(relume_output_assumptions(output), "user_data") && relume_output_is_valid_for(output, &guest));
    console.table[1] |= 16 << 16; // The stride.
    CHECK(!relume_output_is_valid_for(output, &guest));
    relume_output_free(output);
    relume_state_free(state);
}

static void make_mistakes(void) {
    RelumeInput input = load("spirv/compute.spv");
    RelumeOptions *options = relume_options_new();
    RelumeOutput *output;
    RelumeState *state;
    FAILS(relume_compile(NULL, &input, NULL, &output, &error), RELUME_ERROR_ARGUMENT, "`compiler` is NULL");
    FAILS(relume_compile(compiler, NULL, NULL, &output, &error), RELUME_ERROR_ARGUMENT, "`input` is NULL");
    FAILS(relume_compile(compiler, &input, NULL, NULL, &error), RELUME_ERROR_ARGUMENT, "`result` is NULL");
    FAILS(relume_options_set_language(options, 99, &error), RELUME_ERROR_ARGUMENT, "99 is not a RelumeLanguage");
    FAILS(relume_options_set_flag(options, 99, true, &error), RELUME_ERROR_ARGUMENT, "RelumeFlag");
    FAILS(relume_options_set_entry_point(options, "\xff", &error), RELUME_ERROR_ARGUMENT, "UTF-8");
    FAILS(relume_options_set_target(options, "{\n\"lakcs\": []}", &error), RELUME_ERROR_MALFORMED, "line 2: lakcs");
    FAILS(relume_state_new(RELUME_FORMAT_DXIL, "{}", &state, &error), RELUME_ERROR_ARGUMENT, "have a state");
    input.format = RELUME_FORMAT_GCN;
    FAILS(relume_compile(compiler, &input, NULL, &output, &error), RELUME_ERROR_GUEST, "guest state");

    input.format = RELUME_FORMAT_SPIRV;
    input.size = 24;
    uint64_t offset;
    CHECK(relume_compile(compiler, &input, NULL, &output, NULL) == RELUME_ERROR_MALFORMED && output == NULL);
    RelumeStatus status = relume_compile(compiler, &input, NULL, &output, &error);
    CHECK(relume_error_place(error, &offset) == RELUME_PLACE_OFFSET && offset == 20);
    FAILS(status, RELUME_ERROR_MALFORMED, "offset 0x14");
    CHECK(relume_output_words(NULL, NULL) == NULL && relume_options_clone(NULL) == NULL);
    relume_output_free(NULL);
    relume_options_free(options);
}

static void ask_before_compiling(void) {
    RelumeInput input = load("dxil/compute.dxil");
    RelumeBytecode *bytecode;
    RelumeOutput *output;
    const char *resources;
    SUCCEEDS(relume_bytecode_read(input.code, input.size, &bytecode, &error));
    CHECK(strstr(relume_bytecode_description(bytecode), "\"stage\":\"compute\"") != NULL);
    SUCCEEDS(relume_bytecode_resources(bytecode, 0, &resources, &error));
    CHECK(strstr(resources, "\"class\":\"uav\"") != NULL);
    FAILS(relume_bytecode_resources(bytecode, 1, &resources, &error), RELUME_ERROR_OPTIONS, "no export 1");
    SUCCEEDS(relume_compile_bytecode(compiler, bytecode, NULL, &output, &error));
    CHECK(has_word(output, 0x07230203));
    relume_output_free(output);
    relume_bytecode_free(bytecode);
}

int main(int argument_count, char **arguments) {
    CHECK(argument_count == 2);
    compiler = relume_compiler_new();
    make_mistakes();
    make_variants(arguments[1]);
    use_a_cache();
    compile_every_format();
    ask_before_compiling();
    emulate();
    relume_compiler_free(compiler);
    puts(relume_version());
    return 0;
}
