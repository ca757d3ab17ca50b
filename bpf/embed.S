/* Holds the file PATH under the symbols that embed.h declares for NAME. */
#define JOIN(name, suffix) name##suffix
#define SYMBOL(name, suffix) JOIN(name, suffix)

	.section .rodata
	.globl SYMBOL(NAME, _bpf), SYMBOL(NAME, _bpf_size)
	.balign 8
SYMBOL(NAME, _bpf_size):
	.quad 2f - 1f
SYMBOL(NAME, _bpf):
1:	.incbin PATH
2:
	.section .note.GNU-stack, "", @progbits
