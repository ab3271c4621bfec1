// Drives both consoles through the structs, as an emulator would for each draw.
// It runs in the folder of the case "draw-cutout", and is also valid C++.

#include "checks.h"

#define SIZED(type, name)          \
    type name;                     \
    memset(&name, 0, sizeof name); \
    name.struct_size = sizeof name

enum { COMBINED_IMAGE_SAMPLER = 1, STORAGE_BUFFER = 7 };

// A PS4 whose user data points to a T#, at word 20 an S#, and at word 24 a V#.
typedef struct {
    uint32_t user_data[3], table[28];
} Ps4;

static bool read_ps4(void *context, RelumeSpace space, uint32_t index, uint64_t offset, uint32_t *words, size_t count) {
    const Ps4 *ps4 = (const Ps4 *)context;
    uint64_t in_table = (offset - ps4->user_data[2]) / 4;
    if (space == RELUME_SPACE_USER_DATA && index + count <= 3) {
        memcpy(words, ps4->user_data + index, 4 * count);
    } else if (space == RELUME_SPACE_MEMORY && in_table < 28 && in_table + count <= 28) {
        memcpy(words, ps4->table + in_table, 4 * count);
    } else {
        return false;
    }
    return true;
}

static RelumeState *ps4_pixel_state(void) {
    const RelumeGcnPixelInput barycentrics[] = {RELUME_GCN_PIXEL_INPUT_PERSP_CENTER};
    const RelumeGcnAttribute attributes[] = {{0, 0, false, false, false}, {1, 0, true, false, false}};
    const RelumeGcnColorFormat formats[] = {RELUME_GCN_COLOR_FORMAT_ABGR32};
    SIZED(RelumeGcnState, registers);
    SUCCEEDS(relume_gcn_state_init(&registers, RELUME_GCN_STAGE_FRAGMENT, &error));
    CHECK(registers.float_mode == 0xc0 && registers.descriptor_set == RELUME_ABSENT);
    registers.user_data_count = 3;
    registers.input_layout = registers.input_enable = barycentrics;
    registers.input_layout_count = registers.input_enable_count = 1;
    registers.inputs = attributes;
    registers.inputs_count = 2;
    registers.color_formats = formats;
    registers.color_formats_count = 1;
    registers.kill_enable = true;
    RelumeState *state;
    SUCCEEDS(relume_state_from_gcn(&registers, &state, &error));
    return state;
}

static void bind_for_ps4(const RelumeOutput *output, const RelumeGuest *guest) {
    SIZED(RelumeInterface, interface);
    SUCCEEDS(relume_output_interface(output, &interface, &error));
    CHECK(interface.stage == RELUME_STAGE_FRAGMENT && interface.binding_count == 3);
    CHECK(interface.user_data_count == 0 || interface.user_data_offset == 64);
    unsigned kinds = 0;
    for (size_t index = 0; index < interface.binding_count; index++) {
        SIZED(RelumeBinding, binding);
        SIZED(RelumeGcnResource, resource);
        SIZED(RelumeGcnDescriptor, descriptor);
        SUCCEEDS(relume_output_binding(output, index, &binding, &error));
        SUCCEEDS(relume_gcn_resource(output, index, &resource, &error));
        SUCCEEDS(relume_gcn_read_descriptor(output, index, 0, guest, &descriptor, &error));
        CHECK(binding.set == 1 && binding.count == 1 && !resource.is_written);
        kinds |= 1u << resource.kind;
        if (resource.kind == RELUME_GCN_RESOURCE_KIND_BUFFER) {
            CHECK(binding.descriptor_type == STORAGE_BUFFER);
            CHECK(descriptor.address == UINT64_C(0x100000000) && descriptor.size == 16);
        } else if (resource.kind == RELUME_GCN_RESOURCE_KIND_IMAGE) {
            CHECK(descriptor.word_count == 8 && descriptor.words[0] == 16842752);
            CHECK(!relume_gcn_binding_takes(output, index, descriptor.words, 8));
        }
    }
    CHECK(kinds == (1u << RELUME_GCN_RESOURCE_KIND_BUFFER | 1u << RELUME_GCN_RESOURCE_KIND_IMAGE |
                    1u << RELUME_GCN_RESOURCE_KIND_SAMPLER));
    SIZED(RelumeMaxwellResource, other);
    FAILS(relume_maxwell_resource(output, 0, &other, &error), RELUME_ERROR_ARGUMENT, "Maxwell");
}

static void draw_on_ps4(void) {
    Ps4 ps4 = {{0, 0, 0x10000000}, {16842752, 10485760, 114695, 2448428972u, 57344}};
    const uint32_t sampler_and_buffer[] = {0, 16773120, 0, 0, 0, 1, 16, 163756};
    memcpy(ps4.table + 20, sampler_and_buffer, sizeof sampler_and_buffer);
    RelumeGuest guest = {read_ps4, &ps4};
    RelumeState *state = ps4_pixel_state();
    RelumeInput input = load("gcn-aco/fragment.bin");
    input.state = state;
    input.guest = &guest;
    RelumeProgram *program;
    RelumeOutput *first, *second, *afresh;
    SUCCEEDS(relume_read(compiler, &input, NULL, &program, &error));
    SUCCEEDS(relume_compile_program(compiler, program, NULL, &first, &error));
    bind_for_ps4(first, &guest);

    ps4.table[3] = (ps4.table[3] & 0x0fffffff) | 8u << 28; // The texture now has one dimension.
    CHECK(!relume_output_is_valid_for(first, &guest));
    SUCCEEDS(relume_compile_program_for(compiler, program, &guest, NULL, &second, &error));
    SUCCEEDS(relume_compile(compiler, &input, NULL, &afresh, &error));
    CHECK(have_the_same_code(second, afresh) && !have_the_same_code(first, second));
    relume_output_free(afresh);
    relume_output_free(second);
    relume_output_free(first);
    relume_program_free(program);
    relume_state_free(state);
}

static void fill_a_table(void) {
    const uint32_t samplers[2][4] = {{0, 0xfff000, 0, 0}, {0x92, 0xfff000, 0x500000, 0}};
    RelumeGcnTable *table = relume_gcn_table_new(true);
    uint32_t element;
    size_t count, missed_count;
    for (uint32_t round = 0; round < 4; round++) {
        SUCCEEDS(relume_gcn_table_insert(table, samplers[round % 2], 4, &element, &error));
        CHECK(element == round % 2);
    }
    const uint32_t *words = relume_gcn_table_words(table, &count);
    CHECK(count > 0 && relume_gcn_table_missed(table, words, count, &missed_count) == NULL);
    const uint32_t after_a_miss[] = {1, 5, 6, 7, 8};
    CHECK(relume_gcn_table_missed(table, after_a_miss, 5, &missed_count) == after_a_miss + 1 && missed_count == 4);
    relume_gcn_table_free(table);
}

// A Switch whose bank 0 holds one handle.
enum { HANDLE = 1048577 };

static bool read_switch(void *context, RelumeSpace space, uint32_t index, uint64_t offset, uint32_t *words, size_t count) {
    if (space == RELUME_SPACE_TEXTURE_HEADER && index == HANDLE) {
        return relume_maxwell_texture_header((const RelumeMaxwellTexture *)context, words, NULL) == RELUME_OK;
    }
    *words = HANDLE;
    return space == RELUME_SPACE_BANK && index == 0 && offset == 0x690 && count == 1;
}

static void bind_for_switch(const RelumeOutput *output, const RelumeGuest *guest) {
    SIZED(RelumeInterface, interface);
    SUCCEEDS(relume_output_interface(output, &interface, &error));
    unsigned kinds = 0;
    for (size_t index = 0; index < interface.binding_count; index++) {
        SIZED(RelumeBinding, binding);
        SIZED(RelumeMaxwellResource, resource);
        SUCCEEDS(relume_output_binding(output, index, &binding, &error));
        SUCCEEDS(relume_maxwell_resource(output, index, &resource, &error));
        kinds |= 1u << resource.kind;
        if (resource.kind == RELUME_MAXWELL_RESOURCE_KIND_TEXTURE) {
            uint32_t handle;
            SUCCEEDS(relume_maxwell_read_handle(output, index, guest, &handle, &error));
            CHECK(handle == HANDLE && resource.view == RELUME_MAXWELL_TEXTURE_KIND_D2 && resource.may_be_scaled);
            CHECK(binding.set == 2 && binding.descriptor_type == COMBINED_IMAGE_SAMPLER && binding.is_read);
        }
    }
    CHECK(kinds == (1u << RELUME_MAXWELL_RESOURCE_KIND_CONSTANT_BANK | 1u << RELUME_MAXWELL_RESOURCE_KIND_TEXTURE |
                    1u << RELUME_MAXWELL_RESOURCE_KIND_DRAW_DATA));
    SIZED(RelumeVarying, varying);
    SUCCEEDS(relume_output_varying(output, false, 1, &varying, &error));
    CHECK(varying.location == 1 && varying.is_flat && strcmp(varying.type_name, "vec4") == 0 && !varying.built_in);
    FAILS(relume_output_varying(output, true, interface.output_count, &varying, &error), RELUME_ERROR_ARGUMENT, "no varying");
}

static void draw_on_switch(void) {
    SIZED(RelumeMaxwellTexture, texture);
    texture.kind = RELUME_MAXWELL_TEXTURE_KIND_D2;
    texture.levels = 3;
    texture.samples = 1;
    texture.size[0] = 4;
    RelumeGuest guest = {read_switch, &texture};
    SIZED(RelumeMaxwellState, registers);
    SUCCEEDS(relume_maxwell_state_init(&registers, RELUME_MAXWELL_STAGE_FRAGMENT, &error));
    registers.descriptor_set = 2;
    registers.texture_bank = 0;
    registers.render_scaling = true;
    registers.alpha_test = RELUME_COMPARISON_GREATER;
    RelumeState *state;
    RelumeOutput *output;
    SUCCEEDS(relume_state_from_maxwell(&registers, &state, &error));
    RelumeInput input = load("maxwell/fragment.dksh");
    input.state = state;
    input.guest = &guest;
    SUCCEEDS(relume_compile(compiler, &input, NULL, &output, &error));
    bind_for_switch(output, &guest);
    relume_output_free(output);
    relume_state_free(state);

    size_t count = 1;
    const void *content;
    SUCCEEDS(relume_maxwell_attribute_copies(input.code, input.size, NULL, 0, &count, &error));
    SUCCEEDS(relume_maxwell_embedded_bank(input.code, input.size, 9, &content, NULL, &error));
    CHECK(count == 0 && content == NULL);
    uint8_t entry[16];
    SUCCEEDS(relume_maxwell_pool_entry(&texture, &entry, &error));
    CHECK(entry[2] == 3 && entry[3] == 1 && entry[4] == 4);
    RelumeDrawData data;
    relume_draw_data_init(&data, sizeof data);
    CHECK(data.position_scale[2] == 1 && data.alpha_reference == 0 && data.target_scale == 1 && data.scales[63] == 1);
}

// The key of a cache covers every field of a state. It frees the state.
static void expect_same_state(RelumeState *typed, RelumeFormat format, const char *json) {
    RelumeState *states[2] = {typed, NULL};
    RelumeCacheKey keys[2];
    SUCCEEDS(relume_state_new(format, json, &states[1], &error));
    for (int index = 0; index < 2; index++) {
        RelumeInput input = {"\0\0\x81\xbf", 4, RELUME_FORMAT_DETECT, states[index], NULL};
        SUCCEEDS(relume_cache_key(&input, NULL, &keys[index], &error));
        relume_state_free(states[index]);
    }
    CHECK(memcmp(&keys[0], &keys[1], sizeof keys[0]) == 0);
}

static void describe_other_stages(void) {
    const RelumeGcnCopyShader copy = {"\1\2\3\4", 4, 0x100, 2, true, false};
    const RelumeGcnMiscExport exports[] = {RELUME_GCN_MISC_EXPORT_LAYER};
    const uint32_t layout[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    RelumeState *state;
    SIZED(RelumeGcnState, ps4);
    SUCCEEDS(relume_gcn_state_init(&ps4, RELUME_GCN_STAGE_GEOMETRY, &error));
    ps4.copy = &copy;
    ps4.hardware_stage = RELUME_GCN_HARDWARE_STAGE_GS;
    ps4.output_primitive = RELUME_GCN_OUTPUT_PRIMITIVE_LINE_STRIP;
    ps4.misc_exports = exports;
    ps4.misc_exports_count = 1;
    ps4.patch_layout = layout;
    SUCCEEDS(relume_state_from_gcn(&ps4, &state, &error));
    expect_same_state(state, RELUME_FORMAT_GCN,
                      "{\"stage\": \"geometry\", \"hardware_stage\": \"gs\", \"output_primitive\": \"line_strip\","
                      " \"copy\": {\"code\": [1, 2, 3, 4], \"code_address\": 256, \"user_data_count\": 2},"
                      " \"misc_exports\": [\"layer\"], \"patch_layout\": [1, 2, 3, 4, 5, 6, 7, 8, 9]}");

    const RelumeMaxwellTessellation tessellation = {RELUME_MAXWELL_DOMAIN_QUADS, RELUME_MAXWELL_SPACING_FRACTIONAL_ODD,
                                                    RELUME_MAXWELL_TESSELLATION_OUTPUT_LINES};
    const uint8_t attributes[] = {28, 0, 29};
    const RelumeMaxwellFeedbackBuffer feedback = {1, 12, 0, attributes, 3};
    SIZED(RelumeMaxwellState, nx);
    SUCCEEDS(relume_maxwell_state_init(&nx, RELUME_MAXWELL_STAGE_TESS_EVAL, &error));
    nx.tessellation = &tessellation;
    nx.transform_feedback = &feedback;
    nx.transform_feedback_count = 1;
    nx.layer_attribute = 32;
    SUCCEEDS(relume_state_from_maxwell(&nx, &state, &error));
    expect_same_state(state, RELUME_FORMAT_MAXWELL,
                      "{\"stage\": \"tess_eval\", \"layer_attribute\": 32,"
                      " \"tessellation\": {\"domain\": \"quads\", \"spacing\": \"fractional_odd\", \"output\": \"lines\"},"
                      " \"transform_feedback\": [{\"buffer\": 1, \"stride\": 12, \"attributes\": [28, 0, 29]}]}");
}

static void use_other_versions_of_a_struct(void) {
    RelumeState *state;
    SIZED(RelumeGcnState, earlier);
    earlier.struct_size = offsetof(RelumeGcnState, code_address);
    earlier.vgprs = 77;
    SUCCEEDS(relume_gcn_state_init(&earlier, RELUME_GCN_STAGE_VERTEX, &error));
    CHECK(earlier.vgprs == 77);
    SUCCEEDS(relume_state_from_gcn(&earlier, &state, &error));
    expect_same_state(state, RELUME_FORMAT_GCN, "{\"stage\": \"vertex\"}");

    struct {
        RelumeGcnState known;
        uint64_t added;
    } later;
    later.known.struct_size = sizeof later;
    later.added = 5;
    SUCCEEDS(relume_gcn_state_init(&later.known, RELUME_GCN_STAGE_VERTEX, &error));
    SUCCEEDS(relume_state_from_gcn(&later.known, &state, &error));
    expect_same_state(state, RELUME_FORMAT_GCN, "{\"stage\": \"vertex\"}");
    later.added = 1;
    FAILS(relume_state_from_gcn(&later.known, &state, &error), RELUME_ERROR_ARGUMENT, "a later version");
}

static void make_mistakes(void) {
    RelumeState *state;
    SIZED(RelumeGcnState, registers);
    SUCCEEDS(relume_gcn_state_init(&registers, RELUME_GCN_STAGE_HULL, &error));
    registers.inputs_count = 2;
    FAILS(relume_state_from_gcn(&registers, &state, &error), RELUME_ERROR_ARGUMENT, "`inputs` is NULL");
    registers.domain = (RelumeGcnDomain)40;
    FAILS(relume_state_from_gcn(&registers, &state, &error), RELUME_ERROR_ARGUMENT, "`domain`: 40 is not");
    registers.struct_size = 0;
    FAILS(relume_state_from_gcn(&registers, &state, &error), RELUME_ERROR_ARGUMENT, "struct_size");
    FAILS(relume_state_from_maxwell(NULL, &state, &error), RELUME_ERROR_ARGUMENT, "`state` is NULL");
}

int main(void) {
    compiler = relume_compiler_new();
    draw_on_ps4();
    fill_a_table();
    draw_on_switch();
    describe_other_stages();
    use_other_versions_of_a_struct();
    make_mistakes();
    relume_compiler_free(compiler);
    return 0;
}
