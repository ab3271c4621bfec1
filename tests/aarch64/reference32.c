// What reference.c is, for AArch32. In a `State`, `nzcv` is the CPSR and `fpsr` the FPSCR.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { WORDS = 64, CODE_BYTES = 4096, DATA_BYTES = 8192, REGISTERS = 15 };
static const uint32_t UNDEFINED = 0xe7ffdefe, CPSR_BITS = 0xfe0ffc20, FPSCR_BITS = 0xffc0009f, USER_MODE = 0x10;
static uint32_t *const CODE = (uint32_t *)0x73570000, *const ENTRY = (uint32_t *)0x73570800;
static uint64_t *const DATA = (uint64_t *)0x68ac0000;

typedef struct {
    uint64_t d[64], x[31], sp, pc, nzcv, fpcr, fpsr, signal, address, memory, padding;
} State;

typedef struct {
    State state;
    uint32_t words[WORDS];
} Case;

typedef struct {
    uint32_t magic, size;
    uint64_t d[32];
    uint32_t fpscr;
} Unit;

static void report(int signal, const siginfo_t *info, const mcontext_t *cpu, const Unit *unit) {
    State state = {.sp = cpu->arm_sp, .pc = cpu->arm_pc, .nzcv = cpu->arm_cpsr & CPSR_BITS,
                   .fpsr = unit->fpscr & FPSCR_BITS, .signal = signal, .address = (uintptr_t)info->si_addr};
    unsigned long registers[REGISTERS];
    memcpy(registers, (const char *)cpu + __builtin_offsetof(mcontext_t, arm_r0), sizeof registers);
    for (int i = 0; i < REGISTERS; i++) state.x[i] = registers[i];
    memcpy(state.d, unit->d, sizeof unit->d);
    for (int i = 0; i < DATA_BYTES / 8; i++) state.memory = (state.memory << 7 | state.memory >> 57) + DATA[i];
    fwrite(&state, sizeof state, 1, stdout);
}

static void start(const Case *next, mcontext_t *cpu, Unit *unit) {
    const State *state = &next->state;
    for (int i = 0; i < DATA_BYTES / 8; i++) DATA[i] = (state->memory + i) * 0x9e3779b97f4a7c15u;
    mprotect(CODE, CODE_BYTES, PROT_READ | PROT_WRITE);
    memcpy(ENTRY, next->words, sizeof next->words);
    mprotect(CODE, CODE_BYTES, PROT_READ | PROT_EXEC);
    __builtin___clear_cache((char *)ENTRY, (char *)(ENTRY + WORDS));
    unsigned long registers[REGISTERS];
    for (int i = 0; i < REGISTERS; i++) registers[i] = state->x[i];
    memcpy((char *)cpu + __builtin_offsetof(mcontext_t, arm_r0), registers, sizeof registers);
    memcpy(unit->d, state->d, sizeof unit->d);
    cpu->arm_sp = state->sp, cpu->arm_pc = state->pc, cpu->arm_cpsr = state->nzcv | USER_MODE;
    unit->fpscr = state->fpsr;
}

static void stopped(int signal, siginfo_t *info, void *context) {
    mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    Unit *unit = (Unit *)((ucontext_t *)context)->uc_regspace;
    if (signal != SIGUSR1) report(signal, info, cpu, unit);
    Case next;
    if (fread(&next, sizeof next, 1, stdin) != 1) exit(0);
    start(&next, cpu, unit);
}

int main(void) {
    static char stack[1 << 18];
    mmap(CODE, CODE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    for (int i = 0; i < CODE_BYTES / 4; i++) CODE[i] = UNDEFINED;
    mmap(DATA, DATA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    const int signals[] = {SIGUSR1, SIGILL, SIGTRAP, SIGSEGV, SIGBUS};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &(struct sigaction){.sa_sigaction = stopped, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    return 1;
}
