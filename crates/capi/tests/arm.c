// What the example emulator leaves out of relume_arm.h. Its argument is an empty folder. It prints each check that fails.
#define _POSIX_C_SOURCE 200809L
#include <relume_arm.h>
#include <stdio.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (void)(failures++, printf("line %d: %s\n", __LINE__, #condition)))
#define OK(call) CHECK((call) == RELUME_OK)

enum { CODE = 0x10000, DATA = 0x20000, PAGE = 0x1000 };
static int failures;

static RelumeCpu *start(RelumeArchitecture architecture, const RelumeMachineOptions *options, const void *code,
                        size_t size, RelumeMachine **machine) {
    RelumeCpu *cpu;
    OK(relume_machine_new(architecture, options, machine, NULL));
    OK(relume_machine_map(*machine, CODE, PAGE, RELUME_PROTECTION_WRITE, NULL));
    OK(relume_machine_write(*machine, CODE, code, size, NULL));
    OK(relume_machine_protect(*machine, CODE, PAGE, RELUME_PROTECTION_EXECUTE, NULL));
    OK(relume_cpu_new(*machine, &cpu, NULL));
    OK(relume_cpu_set(cpu, RELUME_REGISTER_PC, CODE, NULL));
    return cpu;
}

// Each of these adds what it is given to a sum.
static bool note(void *sum, RelumeCpu *cpu, uint32_t detail) {
    *(uint64_t *)sum += detail;
    return relume_cpu_set(cpu, 9, *(uint64_t *)sum, NULL) == RELUME_OK;
}

static uint64_t timer(void *sum, RelumeCpu *cpu) { return *(uint64_t *)sum + relume_cpu_get(cpu, RELUME_REGISTER_TPIDR); }

static bool read_register(void *sum, RelumeCpu *cpu, const RelumeSystemRegister *name, uint64_t *value) {
    *value = 100;
    return note(sum, cpu, name->op0);
}

static bool write_register(void *sum, RelumeCpu *cpu, const RelumeSystemRegister *name, uint64_t value) {
    return note(sum, cpu, name->crn + (uint32_t)value);
}

static void callbacks_and_cache(const char *folder, bool is_cached) {
    // svc #7; mrs x0, cntvct_el0; mrs x1, cntfrq_el0; mrs x2, midr_el1; msr vbar_el1, x2; wfe; str x1, [x1]
    static const uint32_t code[] = {0xd40000e1, 0xd53be040, 0xd53be001, 0xd5380002, 0xd518c002, 0xd503205f, 0xf9000021};
    RelumeMachineOptions *options = relume_machine_options_new();
    OK(relume_machine_options_set_address_bits(options, 32, NULL));
    OK(relume_machine_options_set_exact_faults(options, true, NULL));
    OK(relume_machine_options_set_compile_after(options, UINT32_MAX, NULL));
    OK(relume_machine_options_set_hooks(options, RELUME_HOOK_TIMER | RELUME_HOOK_HINTS, NULL));
    CHECK(relume_machine_options_set_hooks(options, 0x100, NULL) == RELUME_ERROR_ARGUMENT);
    OK(relume_machine_options_set_cache(options, folder, 1 << 20, NULL));
    RelumeMachine *machine;
    RelumeCpu *cpu = start(RELUME_ARCHITECTURE_AARCH64, options, code, sizeof code, &machine);
    relume_machine_options_free(options);

    uint64_t sum = 0;
    RelumeHandler handler = {&sum, note, NULL, note, timer, 60, read_register, write_register};
    RelumeStop stop;
    OK(relume_cpu_set(cpu, RELUME_REGISTER_TPIDR, 1000, NULL));
    OK(relume_cpu_run(cpu, &handler, &stop, NULL));
    CHECK(stop.reason == RELUME_STOP_FAULT && stop.detail == RELUME_FAULT_WRITE && stop.address == 60);
    CHECK(relume_cpu_get(cpu, 0) == 1007 && relume_cpu_get(cpu, 9) == 7 + 3 + 112 + RELUME_HINT_WFE);
    CHECK((relume_machine_statistic(machine, RELUME_STATISTIC_CACHED_INSTRUCTIONS) > 0) == is_cached);
    CHECK((relume_machine_statistic(machine, RELUME_STATISTIC_LIFTED_INSTRUCTIONS) == 0) == is_cached);
    relume_machine_free(machine);
    relume_cpu_free(cpu);
}

static void thumb_and_state(void) {
    // vmov r0, s0; bkpt #5
    static const uint16_t code[] = {0xee10, 0x0a10, 0xbe05};
    RelumeMachine *machine;
    RelumeCpu *cpu = start(RELUME_ARCHITECTURE_AARCH32, NULL, code, sizeof code, &machine);
    OK(relume_cpu_set(cpu, RELUME_REGISTER_CPSR, 1 << 5, NULL));
    relume_cpu_vectors(cpu)[1] = 2;
    uint8_t saved[2048];
    size_t size = relume_cpu_save(cpu, saved, sizeof saved);
    CHECK(size == relume_cpu_save(cpu, NULL, 0) && size <= sizeof saved);
    relume_cpu_free(cpu);

    OK(relume_cpu_new(machine, &cpu, NULL));
    CHECK(relume_cpu_restore(cpu, saved, size - 1, NULL) == RELUME_ERROR_MALFORMED);
    OK(relume_cpu_restore(cpu, saved, size, NULL));
    RelumeInterrupter *interrupter = relume_interrupter_new(cpu);
    relume_interrupt(interrupter);
    relume_interrupter_free(interrupter);
    RelumeStop stop;
    CHECK(relume_cpu_run(cpu, NULL, &stop, NULL) == RELUME_OK && stop.reason == RELUME_STOP_INTERRUPTED);
    CHECK(relume_cpu_run(cpu, NULL, &stop, NULL) == RELUME_OK && stop.reason == RELUME_STOP_BREAKPOINT);
    CHECK(stop.detail == 5 && relume_cpu_get(cpu, 0) == 0x200 && relume_cpu_get(cpu, RELUME_REGISTER_PC) == CODE + 4);
    OK(relume_machine_invalidate(machine, CODE, PAGE, NULL));
    CHECK(relume_machine_statistic(machine, RELUME_STATISTIC_CODE_BYTES) == 0);
    relume_cpu_free(cpu);
    relume_machine_free(machine);

    char text[32];
    OK(relume_arm_disassemble(RELUME_ENCODING_T32, 0, (const uint8_t *)code, 4, text, sizeof text - 4, &size, NULL));
    CHECK(!strcmp(text, "       0:  ee10 0a10  vmov ") && size == strlen(text) + strlen("r0, s0\n"));
}

static void mappings_and_errors(void) {
    RelumeMachine *machine;
    RelumeError *error;
    CHECK(relume_machine_new(2, NULL, &machine, NULL) == RELUME_ERROR_ARGUMENT && !machine);
    OK(relume_machine_new(RELUME_ARCHITECTURE_AARCH64, NULL, &machine, NULL));
    FILE *file = tmpfile();
    fputs("abc", file), fflush(file);
    OK(relume_machine_map_file(machine, DATA, PAGE, RELUME_PROTECTION_READ, fileno(file), 0, false, NULL));
    fclose(file);
    char text[4];
    CHECK(relume_machine_read(machine, DATA, text, sizeof text, NULL) == RELUME_OK && !strcmp(text, "abc"));
    CHECK(relume_machine_host_address(machine, DATA, 3)[2] == 'c');
    uint64_t first, length;
    RelumeProtection protection;
    CHECK(relume_machine_mapping(machine, DATA + 5, &first, &length, &protection));
    CHECK(first == DATA && length == PAGE && protection == RELUME_PROTECTION_READ);
    CHECK(relume_machine_find_unmapped(machine, 0, DATA + PAGE, PAGE) == DATA - PAGE);
    CHECK(relume_machine_write(machine, DATA, text, 1, &error) == RELUME_ERROR_FAULT);
    CHECK(!strcmp(relume_error_message(error), "invalid write at 0x20000"));
    relume_error_free(error);
    OK(relume_machine_unmap(machine, DATA, PAGE, NULL));
    CHECK(!relume_machine_mapping(machine, DATA, NULL, NULL, NULL));
    CHECK(relume_machine_map(machine, DATA + 1, PAGE, 0, NULL) == RELUME_ERROR_ARGUMENT);
    CHECK(relume_machine_map_device(machine, DATA, PAGE, NULL, NULL) == RELUME_ERROR_ARGUMENT);
    CHECK(relume_cpu_run(NULL, NULL, NULL, NULL) == RELUME_ERROR_ARGUMENT && relume_cpu_get(NULL, 0) == 0);
    relume_machine_free(machine);
}

static void the_hosts_view(void) {
    RelumeMemory *memory;
    OK(relume_memory_new(PAGE, &memory, NULL));
    OK(relume_memory_write(memory, PAGE - 4, "end", 4, NULL));
    CHECK(!strcmp((char *)relume_memory_host_address(memory) + PAGE - 4, "end"));
    CHECK(relume_memory_write(memory, PAGE - 3, "end", 4, NULL) == RELUME_ERROR_ARGUMENT);
    CHECK(relume_memory_write(NULL, 0, "end", 4, NULL) == RELUME_ERROR_ARGUMENT);
    relume_memory_free(memory);
}

static void other_processes(void) {
    // again: ldxr x2, [x0]; ldr x3, [x0, #8]; stxr w4, x3, [x0]; cbnz w4, again
    static const uint32_t code[] = {0xc85f7c02, 0xf9400403, 0xc8047c03, 0x35ffffa4};
    RelumeMachineOptions *options = relume_machine_options_new();
    OK(relume_machine_options_set_other_processes(options, true, NULL));
    RelumeMachine *machine;
    RelumeCpu *cpu = start(RELUME_ARCHITECTURE_AARCH64, options, code, sizeof code, &machine);
    relume_machine_options_free(options);
    RelumeMemory *memory;
    OK(relume_memory_new(PAGE, &memory, NULL));
    OK(relume_machine_map_memory(machine, DATA, PAGE, RELUME_PROTECTION_WRITE, memory, 0, NULL));

    RelumeStop stop;
    OK(relume_cpu_set(cpu, 0, DATA, NULL));
    OK(relume_cpu_run(cpu, NULL, &stop, NULL));
    CHECK(stop.reason == RELUME_STOP_UNMONITORED && stop.address == DATA);
    relume_cpu_free(cpu);
    relume_machine_free(machine);
    relume_memory_free(memory);
}

int main(int count, char **arguments) {
    if (count != 2) return 2;
    callbacks_and_cache(arguments[1], false);
    callbacks_and_cache(arguments[1], true);
    thumb_and_state();
    mappings_and_errors();
    the_hosts_view();
    other_processes();
    return failures != 0;
}
