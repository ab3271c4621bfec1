/* A host of the library. It compiles the shader on its standard input from several threads, and writes the SPIR-V.
 * It declares what it uses itself, as the library has no header. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

typedef struct { unsigned stage, kind, index, space, first, count, alignment; } Registers;
typedef struct { Registers registers; unsigned char has_counter; } UavRegisters;
typedef struct { unsigned set, binding, root_index; struct { unsigned offset; unsigned char is_used; } heap; unsigned type; } Descriptor;
typedef struct { Descriptor view, counter, offsets; } UavDescriptors;
typedef struct { const void *data; size_t size; } Code;
typedef struct { unsigned type, number; } NumberOption;
typedef struct { unsigned type; unsigned char is_set; } FlagOption;

int dxil_spv_parse_dxil_blob(const void *, size_t, void **);
unsigned dxil_spv_parsed_blob_get_shader_stage(void *);
int dxil_spv_parsed_blob_get_entry_point_demangled_name(void *, unsigned, const char **);
void dxil_spv_parsed_blob_free(void *);
void dxil_spv_set_thread_log_callback(void (*)(void *, unsigned, const char *), void *);
int dxil_spv_create_converter(void *, void **);
int dxil_spv_converter_add_option(void *, const void *);
void dxil_spv_converter_set_root_descriptor_count(void *, unsigned);
void dxil_spv_converter_set_uav_remapper(void *, unsigned char (*)(void *, const UavRegisters *, UavDescriptors *), void *);
int dxil_spv_converter_run(void *);
int dxil_spv_converter_get_compiled_spirv(void *, Code *);
int dxil_spv_converter_get_compute_workgroup_dimensions(void *, unsigned *, unsigned *, unsigned *);
void dxil_spv_converter_free(void *);

enum { UNSUPPORTED = -3, PARSER = -4, INVALID_ARGUMENT = -6 };
enum { COMPUTE = 6, RAW_BUFFER = 11, STORAGE_BUFFER = 1, STORAGE_ALIGNMENT = 9, VULKAN_MEMORY_MODEL = 45, THREADS = 4 };

static void *blob;
static char last_error[256];

static void keep_error(void *context, unsigned level, const char *line) {
    assert(level == 2);
    snprintf(context, sizeof last_error, "%s", line);
}

/* The view is element 77 of a table in the heap at binding 21, with an offset buffer at binding 22. */
static unsigned char place(void *refuses, const UavRegisters *uav, UavDescriptors *answer) {
    assert(uav->registers.stage == COMPUTE && uav->registers.kind == RAW_BUFFER && uav->registers.alignment == 16);
    answer->view = (Descriptor){.set = 1, .binding = 21, .heap = {77, 1}, .type = STORAGE_BUFFER};
    answer->offsets = (Descriptor){.set = 1, .binding = 22};
    return !refuses;
}

static void *new_converter(void *refuses) {
    void *converter;
    assert(!dxil_spv_create_converter(blob, &converter));
    assert(!dxil_spv_converter_add_option(converter, &(NumberOption){STORAGE_ALIGNMENT, 64}));
    dxil_spv_converter_set_root_descriptor_count(converter, 1);
    dxil_spv_converter_set_uav_remapper(converter, place, refuses);
    return converter;
}

static void *compile(void *unused) {
    void *converter = new_converter(unused);
    assert(!dxil_spv_converter_run(converter));
    return converter;
}

static void check_failures(void) {
    void *other;
    dxil_spv_set_thread_log_callback(keep_error, last_error);
    assert(dxil_spv_parse_dxil_blob("DXBC", 4, &other) == PARSER && strstr(last_error, "cut short"));
    assert(dxil_spv_converter_run(NULL) == INVALID_ARGUMENT);

    void *converter = new_converter(&other);
    assert(dxil_spv_converter_run(converter) == INVALID_ARGUMENT && strstr(last_error, "u0"));
    dxil_spv_converter_free(converter);

    converter = new_converter(NULL);
    assert(dxil_spv_converter_add_option(converter, &(FlagOption){VULKAN_MEMORY_MODEL, 1}) == UNSUPPORTED);
    assert(dxil_spv_converter_run(converter) == UNSUPPORTED);
    dxil_spv_converter_free(converter);
}

int main(void) {
    static char input[1 << 16];
    const char *name;
    assert(!dxil_spv_parse_dxil_blob(input, fread(input, 1, sizeof input, stdin), &blob));
    assert(dxil_spv_parsed_blob_get_shader_stage(blob) == COMPUTE);
    assert(!dxil_spv_parsed_blob_get_entry_point_demangled_name(blob, 0, &name) && !strcmp(name, "main"));
    check_failures();

    pthread_t threads[THREADS];
    void *converters[THREADS];
    Code code[THREADS];
    for (int i = 0; i < THREADS; i++) assert(!pthread_create(&threads[i], NULL, compile, NULL));
    for (int i = 0; i < THREADS; i++) assert(!pthread_join(threads[i], &converters[i]));
    dxil_spv_parsed_blob_free(blob);
    for (int i = 0; i < THREADS; i++) {
        unsigned x, y, z;
        assert(!dxil_spv_converter_get_compute_workgroup_dimensions(converters[i], &x, &y, &z) && x == 3 && y * z == 1);
        assert(!dxil_spv_converter_get_compiled_spirv(converters[i], &code[i]));
        assert(code[i].size == code[0].size && !memcmp(code[i].data, code[0].data, code[0].size));
    }
    fwrite(code[0].data, 1, code[0].size, stdout);
    for (int i = 0; i < THREADS; i++) dxil_spv_converter_free(converters[i]);
    return 0;
}
