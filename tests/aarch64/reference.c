// The other half of the differential test. Under qemu, it runs each case from standard input until a signal stops
// it, and writes the state that the signal found. `Case` and `State` are those of crates/cpu/arm/tests/jit/case.rs.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { WORDS = 64, CODE_BYTES = 4096, DATA_BYTES = 8192 };
static uint32_t *const CODE = (uint32_t *)0x1357000000, *const ENTRY = (uint32_t *)0x1357000800;
static uint64_t *const DATA = (uint64_t *)0x2468ac0000;

typedef struct {
    __uint128_t v[32];
    uint64_t x[31], sp, pc, nzcv, fpcr, fpsr, signal, address, memory, padding;
} State;

typedef struct {
    State state;
    uint32_t words[WORDS];
} Case;

static void report(int signal, const siginfo_t *info, const mcontext_t *cpu, const struct fpsimd_context *unit) {
    State state = {.sp = cpu->sp, .pc = cpu->pc, .nzcv = cpu->pstate & 0xf0000000, .fpcr = unit->fpcr,
                   .fpsr = unit->fpsr, .signal = signal, .address = (uint64_t)info->si_addr};
    memcpy(state.x, cpu->regs, sizeof state.x);
    memcpy(state.v, unit->vregs, sizeof state.v);
    for (int i = 0; i < DATA_BYTES / 8; i++) state.memory = (state.memory << 7 | state.memory >> 57) + DATA[i];
    fwrite(&state, sizeof state, 1, stdout);
}

static void start(const Case *next, mcontext_t *cpu, struct fpsimd_context *unit) {
    const State *state = &next->state;
    for (int i = 0; i < DATA_BYTES / 8; i++) DATA[i] = (state->memory + i) * 0x9e3779b97f4a7c15u;
    mprotect(CODE, CODE_BYTES, PROT_READ | PROT_WRITE);
    memcpy(ENTRY, next->words, sizeof next->words);
    mprotect(CODE, CODE_BYTES, PROT_READ | PROT_EXEC);
    __builtin___clear_cache((char *)ENTRY, (char *)(ENTRY + WORDS));
    memcpy(cpu->regs, state->x, sizeof state->x);
    memcpy(unit->vregs, state->v, sizeof state->v);
    cpu->sp = state->sp, cpu->pc = state->pc, cpu->pstate = state->nzcv;
    unit->fpcr = state->fpcr, unit->fpsr = state->fpsr;
}

static void stopped(int signal, siginfo_t *info, void *context) {
    mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    struct fpsimd_context *unit = (struct fpsimd_context *)cpu->__reserved;
    if (signal != SIGUSR1) report(signal, info, cpu, unit);
    Case next;
    if (fread(&next, sizeof next, 1, stdin) != 1) exit(0);
    start(&next, cpu, unit);
}

int main(void) {
    static char stack[1 << 18];
    mmap(CODE, CODE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    mmap(DATA, DATA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    const int signals[] = {SIGUSR1, SIGILL, SIGTRAP, SIGSEGV, SIGBUS};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &(struct sigaction){.sa_sigaction = stopped, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    return 1;
}
