/*
 * A method whose result has a destructor is told where to put it. The hooks take that place as
 * their first argument, which is where x86-64 has it. On aarch64 it is in x8, which C cannot name,
 * so a few instructions move it on the way in and out. They jump, and so leave no frame, and a hook
 * sees its true caller. No such method takes more than four other words.
 */
#pragma once

#include "../base/base.h"

#ifdef __aarch64__

/* The hint marks where an indirect call may land. */
#define FUNCTION(symbol, instructions)                                                             \
  __asm__(".pushsection .text; .balign 4; .globl " symbol "; .type " symbol ", %function\n" symbol \
          ": hint 34; " instructions "; .size " symbol ", . - " symbol "; .popsection")

#define EXPORT_WITH_RESULT(type, name, symbol) \
  __attribute__((used)) type name;             \
  FUNCTION(symbol, "mov x4, x3; mov x3, x2; mov x2, x1; mov x1, x0; mov x0, x8; b " #name)

__attribute__((visibility("hidden"))) void *call_with_result(void *method, ...);
FUNCTION("call_with_result",
         "mov x16, x0; mov x8, x1; mov x0, x2; mov x1, x3; mov x2, x4; mov x3, x5; br x16");

#define WITH_RESULT(method, ...) call_with_result(method, __VA_ARGS__)

#else

#define EXPORT_WITH_RESULT(type, name, symbol) EXPORT type name __asm__(symbol)
#define WITH_RESULT(method, ...) method(__VA_ARGS__)

#endif
