#include "stats/student.h"

#include <math.h>
#include <stddef.h>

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

/* lgamma sets a global. */
static double log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

double hl_student_two_tails(double t, double dof)
{
    if (isinf(t * t))
        return 0;
    double a = dof / 2;
    double b = 0.5;
    double x = dof / (dof + t * t);
    double rest = t * t / (dof + t * t); /* 1 - x, without the cancellation. */
    double front = exp(log_gamma(a + b) - log_gamma(a) - log_gamma(b) + a * log(x) + b * log(rest));
    if (x < (a + 1) / (a + b + 2))
        return front * beta_fraction(x, a, b) / a;
    return 1 - front * beta_fraction(rest, b, a) / b;
}

/* The critical value for 0.05, to ten digits: a Chebyshev series in 2 / dof - 1, fitted to the
 * logarithm of SciPy's values. */
static double rough_critical(double dof)
{
    static const double terms[] = {
        1.5338741831656e+00,  9.4010800948223e-01,  7.4148752032482e-02,  -5.7194750814183e-03,
        -5.0494953059932e-04, 1.9820947810848e-04,  -1.0444575324009e-05, -4.6933000579029e-06,
        7.6790679120682e-07,  1.2350152966296e-07,  -4.7320813001575e-08, -3.5893902396311e-09,
        5.1592268213659e-09,  -1.4414299244406e-09, 1.5383700925909e-10,  4.3599841234033e-11,
        -3.4736068417362e-11,
    };
    double x = 2 / dof - 1;
    double near = 0;
    double far = 0;
    for (size_t i = sizeof terms / sizeof *terms - 1; i > 0; i--) {
        double next = terms[i] + 2 * x * near - far;
        far = near;
        near = next;
    }
    return exp(terms[0] + x * near - far);
}

/* One step of Newton's method, which doubles the digits that are right. */
static double refined(double t, double two_tails, double dof)
{
    double half = (dof + 1) / 2;
    double density =
        exp(log_gamma(half) - log_gamma(dof / 2) - half * log1p(t * t / dof)) / sqrt(dof * M_PI);
    return t + (hl_student_two_tails(t, dof) - two_tails) / (2 * density);
}

double hl_student_critical(double two_tails, double dof)
{
    if (two_tails == 0.05 && dof >= 1)
        return refined(rough_critical(dof), two_tails, dof);
    double low = 0;
    double high = 1;
    while (hl_student_two_tails(high, dof) > two_tails)
        high *= 2;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        if (hl_student_two_tails(middle, dof) > two_tails)
            low = middle;
        else
            high = middle;
    }
    return high;
}
