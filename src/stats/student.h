/* student.h: Student's t distribution. */
#ifndef HL_STUDENT_H
#define HL_STUDENT_H

/* The chance that |T| is at least |t|. `freedom` is positive, and need not be whole. */
double hl_student_two_tails(double t, double freedom);

/* The t for which that chance is `two_tails`, such as 0.05 for a 95% interval. */
double hl_student_critical(double two_tails, double freedom);

/* The same for 0.05, to ten digits and many times faster. `freedom` is at least 1, or infinite. */
double hl_student_critical_roughly(double freedom);

#endif
