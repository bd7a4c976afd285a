/* student.h: Student's t distribution. */
#ifndef HL_STUDENT_H
#define HL_STUDENT_H

/* The chance that |T| is at least |t|. The degrees of freedom are positive, and need not be whole.
 */
double hl_student_two_tails(double t, double dof);

/* The t for which that chance is `two_tails`, such as 0.05 for a 95% interval. */
double hl_student_critical(double two_tails, double dof);

#endif
