/* The code that the loader copies into a target to have this library loaded there.
 *
 * It runs wherever it is put, so it is assembly: a compiler could refer to something outside it.
 * loading/stub.py appends the table, and loading/handover.py is the other end of the memfds. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define TEXT(...) #__VA_ARGS__
#define ASSEMBLY(...) __asm__(TEXT(__VA_ARGS__))
#define SYSCALL(name) mov eax, SYS_##name; syscall
#define SEALS_OF(fd) mov edi, fd; mov esi, F_GET_SEALS; SYSCALL(fcntl)

#define TABLE(index) qword ptr [rip + .Ltable + 8 * index]
#define SIGNALS TABLE(0)
#define FINALIZING TABLE(1)
#define ATTR_INIT TABLE(2)
#define ATTR_SETSTACKSIZE TABLE(3)
#define THREAD_CREATE TABLE(4)
#define THREAD_TIMEDJOIN TABLE(5)
#define THREAD_DETACH TABLE(6)
#define DLOPEN TABLE(7)
#define DLSYM TABLE(8)
#define DLERROR TABLE(9)
#define GIL_ENSURE TABLE(10)
#define GIL_RELEASE TABLE(11)
#define SAVE_THREAD TABLE(12)
#define RESTORE_THREAD TABLE(13)

#define STACK_BYTES 0x800000 /* musl's default is too small to compile Python on */
#define MEMFD_FLAGS 3        /* close on exec, allow sealing */
#define SEALED (F_SEAL_SEAL + F_SEAL_SHRINK + F_SEAL_GROW)
#define WAIT_NS 1000000
#define WAITS 5000
#define HELD_WAITS 1000 /* while the application waits too */
#define HOLD_SECONDS 3

/* The daemon's order, which ends the file: an entry point or 0, a symbol and a path. Our answer
 * follows it. */
#define TRAILER_BYTES 4096
#define ORDER_SYMBOL 8
#define ORDER_PATH 32
#define ORDER_BYTES 128

void ynp_agent_main(int fd);

/* By this the daemon knows that the library fits it. Raise the number, here and in
 * loading/library.py, with any change to the table, the ticket or the handover. */
__asm__(".pushsection .ynp_format, \"a\"; .incbin \"attach/ynp_attach/agent/native/format.h\";"
        ".ascii \"bootstrap 2\"; .popsection");

/* Set once this copy of the library is fit to be called, which tells a later load to reuse it. */
__attribute__((visibility("default"))) void (*ynp_agent_entry)(int);

static void enter(int fd) { ynp_agent_main(fd); }

__attribute__((constructor)) static void announce(void) { ynp_agent_entry = enter; }

ASSEMBLY(
    .pushsection .rodata; .intel_syntax noprefix; .balign 16;
    .globl ynp_bootstrap; .type ynp_bootstrap, @object;

/* The pending call. Its argument is a ticket: the deadline in seconds, a bit that asks to hold the
 * caller, 9 random bits and a PID. It does nothing late or in a forked child, and returns 0. */
ynp_bootstrap:
    endbr64; push rbx; sub rsp, 80; mov rbx, rdi;
    mov rax, FINALIZING; cmp qword ptr [rax], 0; jne .Lreturn;
    SYSCALL(getpid); xor eax, ebx; shl eax, 10; jnz .Lreturn;
    mov edi, CLOCK_REALTIME; mov rsi, rsp; SYSCALL(clock_gettime);
    mov rax, rbx; shr rax, 32; cmp [rsp], rax; jae .Lreturn;

    mov rdi, rsp; call ATTR_INIT;
    mov rdi, rsp; mov esi, STACK_BYTES; call ATTR_SETSTACKSIZE;
    mov edi, SIG_BLOCK; lea rsi, SIGNALS; lea rdx, [rsp + 64]; mov r10d, 8;
    SYSCALL(rt_sigprocmask);
    lea rdi, [rsp + 72]; mov rsi, rsp; lea rdx, [rip + .Lthread]; mov rcx, rbx; call THREAD_CREATE;
    mov r8d, eax;
    mov edi, SIG_SETMASK; lea rsi, [rsp + 64]; xor edx, edx; mov r10d, 8; SYSCALL(rt_sigprocmask);
    test r8d, r8d; jnz .Lreturn;
    test ebx, ebx; jns .Ldetach;

    /* A lone thread can neither fork nor exit while it waits here for ours to set the guards. */
    call SAVE_THREAD; mov rbx, rax;
    mov edi, CLOCK_REALTIME; mov rsi, rsp; SYSCALL(clock_gettime);
    add qword ptr [rsp], HOLD_SECONDS;
    mov rdi, [rsp + 72]; lea rsi, [rsp + 64]; mov rdx, rsp; call THREAD_TIMEDJOIN;
    mov [rsp + 16], eax; test eax, eax; jnz .Lrelease;
    /* The kernel counts a thread for a little longer than libc does. Signal 0 only asks. */
    mov r8d, HELD_WAITS;
.Llinger:
    SYSCALL(getpid); mov edi, eax; mov esi, [rsp + 64]; xor edx, edx; SYSCALL(tgkill);
    test eax, eax; jnz .Lrelease;
    call .Lpause; dec r8d; jnz .Llinger;
.Lrelease:
    mov rdi, rbx; call RESTORE_THREAD;
    cmp dword ptr [rsp + 16], 0; je .Lreturn;
.Ldetach:
    mov rdi, [rsp + 72]; call THREAD_DETACH;
.Lreturn:
    add rsp, 80; pop rbx; xor eax, eax; ret;

/* The new thread, which returns its id. ebx is the library's memfd, ebp the agent's, and r12 the
 * entry point. */
.Lthread:
    endbr64; push rbx; push rbp; push r12; push r13; push r14; sub rsp, ORDER_BYTES;
    mov [rsp], rdi; xor r12d, r12d;
    /* The name tells the next loader that this thread is none of the application's. */
    mov edi, PR_SET_NAME; lea rsi, [rip + .Lthread_name]; SYSCALL(prctl);
    lea rdi, [rip + .Lagent_name]; mov esi, MEMFD_FLAGS; SYSCALL(memfd_create);
    mov ebp, eax; test eax, eax; js .Lend;
    lea rdi, [rip + .Llibrary_name]; SYSCALL(memfd_create);
    mov ebx, eax; test eax, eax; js .Lfinish;

    /* Greet with the ticket, our thread id and the other descriptor. */
    SYSCALL(gettid); mov [rsp + 8], eax; mov [rsp + 12], ebp;
    mov edi, ebx; mov rsi, rsp; mov edx, 16; SYSCALL(write);
    mov r13d, WAITS; cmp dword ptr [rsp], 0; jns .Lwait; mov r13d, HELD_WAITS;
.Lwait:
    call .Lpause;
    SEALS_OF(ebx); and eax, 15; jnz .Lsealed;
    dec r13d; jnz .Lwait; jmp .Lfinish;
.Lsealed:
    cmp eax, SEALED; jne .Lfinish;
    mov rsi, -TRAILER_BYTES; mov edx, SEEK_END; SYSCALL(lseek);
    mov rsi, rsp; mov edx, ORDER_BYTES; SYSCALL(read); cmp eax, edx; jne .Lfinish;
    mov r12, [rsp]; test r12, r12; jnz .Lloaded;

    /* With the GIL, as an import does: a child forked during dlopen inherits a broken loader. */
    mov rax, FINALIZING; cmp qword ptr [rax], 0; jne .Lfinish;
    call GIL_ENSURE; mov r13d, eax;
    lea rdi, [rsp + ORDER_PATH]; mov esi, RTLD_NOW; call DLOPEN; test rax, rax; jz .Lopened;
    mov rdi, rax; lea rsi, [rsp + ORDER_SYMBOL]; call DLSYM; mov r12, rax;
.Lopened:
    call DLERROR; mov r14, rax;
    mov edi, r13d; call GIL_RELEASE;
    test r12, r12; jnz .Lloaded;
    test r14, r14; jnz .Lanswer; jmp .Lfinish;
.Lloaded:
    lea r14, [rip + .Lsuccess];
.Lanswer:
    SEALS_OF(ebx); and eax, 15; cmp eax, SEALED; jne .Lfinish;
    mov rsi, r14; xor edx, edx;
.Lmeasure:
    inc edx; cmp byte ptr [rsi + rdx], 0; jne .Lmeasure;
    SYSCALL(write);

.Lfinish:
    call .Lclose; mov ebx, ebp; test r12, r12; jz .Lunused;
    mov edi, ebp; call r12; jmp .Lend;
.Lunused:
    call .Lclose;
.Lend:
    add rsp, ORDER_BYTES; pop r14; pop r13; pop r12; pop rbp; pop rbx; SYSCALL(gettid); ret;

.Lpause:
    push WAIT_NS; push 0;
    mov edi, CLOCK_MONOTONIC; xor esi, esi; mov rdx, rsp; xor r10d, r10d; SYSCALL(clock_nanosleep);
    pop rax; pop rax; ret;

/* Close ebx, unless its seals show that the application has closed it and reused the number. */
.Lclose:
    SEALS_OF(ebx); and eax, 15; jz .Lours; cmp eax, SEALED; jne .Lclosed;
.Lours:
    SYSCALL(close);
.Lclosed:
    ret;

.Lthread_name: .asciz "ynp agent";
.Lagent_name: .asciz "ynp-agent";
.Llibrary_name: .asciz "ynp-library";
.Lsuccess: .asciz "+";
    .balign 8;
.Ltable:
    .size ynp_bootstrap, . - ynp_bootstrap;
    .att_syntax; .popsection
);
