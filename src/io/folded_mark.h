/* folded_mark.h: the line by which hotlap knows folded stacks that it wrote. */
#ifndef HL_FOLDED_MARK_H
#define HL_FOLDED_MARK_H

/* The format has no signature and no escapes, so stacks such as "step 1 40" or "# load 7" pass for
 * two columns, a comment or another format. After this first line, every line that ends in a number
 * is a stack and one weight. Other tools pass over it. */
#define HL_FOLDED_MARK "# folded stacks, one weight on each line\n"

#endif
