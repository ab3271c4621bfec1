// A small console: RAM, a screen whose changes are tracked, a serial port, and a processor that runs one frame at a time.
// With an argument, it keeps its compiled code in that folder.
#include <inttypes.h>
#include <relume_arm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROM = 0x10000, SCREEN = 0x20000, SERIAL = 0x30000, ROM_BYTES = 0x1000, SCREEN_BYTES = 0x4000 };
enum { INSTRUCTIONS_PER_FRAME = 6000 };

// It fills the screen, says "Hi" on the serial port, and ends with a call.
static const uint32_t GAME[] = {
    0xd2a00040, // mov x0, #SCREEN
    0xd2820001, // mov x1, #0x1000
    0xb8004401, // fill: str w1, [x0], #4
    0xf1000421, // subs x1, x1, #1
    0x54ffffc1, // b.ne fill
    0xd2a00060, // mov x0, #SERIAL
    0x528d2901, // mov w1, #'H' | 'i' << 8
    0x79000001, // strh w1, [x0]
    0xd4000001, // svc #0
};

static RelumeError *error;

static void check(RelumeStatus status) {
    if (status == RELUME_OK) return;
    fprintf(stderr, "%s\n", relume_error_message(error));
    exit(1);
}

static void read_serial(void *output, uint64_t address, uint8_t *bytes, size_t size) {
    (void)output, (void)address;
    memset(bytes, 0, size);
}

static void write_serial(void *output, uint64_t address, const uint8_t *bytes, size_t size) {
    (void)address;
    fprintf(output, "serial: %.*s\n", (int)size, (const char *)bytes);
}

static void redraw(void *frame, uint64_t address, uint64_t length) {
    printf("frame %d: redraw %" PRIu64 " bytes at %" PRIu64 "\n", *(int *)frame, length, address - SCREEN);
}

static RelumeMachine *build_console(const char *cache) {
    RelumeMachineOptions *options = relume_machine_options_new();
    check(relume_machine_options_set_hooks(options, RELUME_HOOK_BUDGET, &error));
    if (cache) check(relume_machine_options_set_cache(options, cache, 64 << 20, &error));
    RelumeMachine *machine;
    check(relume_machine_new(RELUME_ARCHITECTURE_AARCH64, options, &machine, &error));
    relume_machine_options_free(options);

    // The guest cannot write its ROM, but the host's view can.
    RelumeMemory *rom;
    check(relume_memory_new(ROM_BYTES, &rom, &error));
    memcpy(relume_memory_host_address(rom), GAME, sizeof GAME);
    check(relume_machine_map_memory(machine, ROM, ROM_BYTES, RELUME_PROTECTION_EXECUTE, rom, 0, &error));
    relume_memory_free(rom);

    check(relume_machine_map(machine, SCREEN, SCREEN_BYTES, RELUME_PROTECTION_WRITE, &error));
    check(relume_machine_track_writes(machine, SCREEN, SCREEN_BYTES, true, &error));
    RelumeDevice serial = {.context = stdout, .read = read_serial, .write = write_serial};
    check(relume_machine_map_device(machine, SERIAL, RELUME_PAGE_SIZE, &serial, &error));
    return machine;
}

int main(int count, char **arguments) {
    RelumeMachine *machine = build_console(count > 1 ? arguments[1] : NULL);
    RelumeCpu *cpu;
    check(relume_cpu_new(machine, &cpu, &error));
    check(relume_cpu_set(cpu, RELUME_REGISTER_PC, ROM, &error));
    RelumeStop stop = {.reason = RELUME_STOP_EXHAUSTED};
    for (int frame = 1; stop.reason == RELUME_STOP_EXHAUSTED; frame++) {
        check(relume_cpu_set(cpu, RELUME_REGISTER_BUDGET, INSTRUCTIONS_PER_FRAME, &error));
        check(relume_cpu_run(cpu, NULL, &stop, &error));
        check(relume_machine_take_written(machine, SCREEN, SCREEN_BYTES, redraw, &frame, &error));
    }
    check(relume_machine_save_cache(machine, &error));
    relume_cpu_free(cpu);
    relume_machine_free(machine);
    return stop.reason == RELUME_STOP_SUPERVISOR_CALL ? 0 : 1;
}
