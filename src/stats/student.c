#include "stats/student.h"

#include <math.h>

enum { MOST_TERMS = 10000, HALVINGS = 64 };

/* The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method. It
 * converges quickly for x below (a + 1) / (a + b + 2). */
static double beta_fraction(double x, double a, double b)
{
    const double tiny = 1e-300;
    double value = 1;
    double upper = 1;
    double lower = 0;
    for (int i = 1; i < MOST_TERMS; i++) {
        double m = floor(i / 2.0);
        double term = (i % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + i - 1) * (a + i));
        upper = 1 + term / upper;
        lower = 1 + term * lower;
        upper = fabs(upper) < tiny ? tiny : upper;
        lower = 1 / (fabs(lower) < tiny ? tiny : lower);
        value *= upper * lower;
        if (fabs(upper * lower - 1) < 1e-15)
            break;
    }
    return 1 / value;
}

double hl_student_two_tails(double t, double freedom)
{
    if (isinf(t * t))
        return 0;
    double a = freedom / 2;
    double b = 0.5;
    double x = freedom / (freedom + t * t);
    double rest = t * t / (freedom + t * t); /* 1 - x, without the cancellation. */
    double front = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log(rest));
    if (x < (a + 1) / (a + b + 2))
        return front * beta_fraction(x, a, b) / a;
    return 1 - front * beta_fraction(rest, b, a) / b;
}

double hl_student_critical(double two_tails, double freedom)
{
    double low = 0;
    double high = 1;
    while (hl_student_two_tails(high, freedom) > two_tails)
        high *= 2;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        if (hl_student_two_tails(middle, freedom) > two_tails)
            low = middle;
        else
            high = middle;
    }
    return high;
}
