#include <float.h>
#include <math.h>

#include "myhaul/rows/float_text.h"
#include "myhaul/rows/values.h"
#include "support.h"

static guint64
bits_of(double value)
{
    guint64 bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Reads as a server does: a FLOAT by way of a double, which must be in its range. */
static void
check(double value, MhEncoding encoding)
{
    if (!isfinite(value))
        return;
    char text[MH_FLOAT_TEXT_SIZE];
    *mh_float_write(text, value, encoding) = '\0';
    char *end = NULL;
    double read = g_ascii_strtod(text, &end);
    if (encoding == MH_ENCODING_FLOAT)
        read = fabs(read) <= FLT_MAX ? (float)read : NAN;
    if (*end != '\0' || bits_of(read) != bits_of(value))
        g_error("the %s %a is written as %s, which reads as %a", mh_encoding_names[encoding], value, text, read);
}

static void
check_around_double(double value)
{
    double below = value;
    for (int step = 0; step < 4; step++) {
        check(value, MH_ENCODING_DOUBLE);
        check(-below, MH_ENCODING_DOUBLE);
        value = nextafter(value, INFINITY);
        below = nextafter(below, 0);
    }
}

static void
check_around_float(float value)
{
    float below = value;
    for (int step = 0; step < 4; step++) {
        check(value, MH_ENCODING_FLOAT);
        check(-below, MH_ENCODING_FLOAT);
        value = nextafterf(value, INFINITY);
        below = nextafterf(below, 0);
    }
}

/* These take in the denormals and both ends of the fast path. */
static void
test_powers_read_back(void)
{
    for (int power = DBL_MIN_EXP - DBL_MANT_DIG; power < DBL_MAX_EXP; power++)
        check_around_double(ldexp(1, power));
    for (int power = FLT_MIN_EXP - FLT_MANT_DIG; power < FLT_MAX_EXP; power++)
        check_around_float(ldexpf(1, power));
    for (int power = DBL_MIN_10_EXP; power <= DBL_MAX_10_EXP; power++)
        check_around_double(pow(10, power));
    for (int power = FLT_MIN_10_EXP; power <= FLT_MAX_10_EXP; power++)
        check_around_float((float)pow(10, power));
}

static void
test_extremes_read_back(void)
{
    check_around_double(0);
    check_around_double(DBL_MAX);
    check_around_float(0);
    check_around_float(FLT_MAX);
    /* The one FLOAT whose shortest text is spoilt by rounding twice. */
    check_around_float(7.038531e-26F);
}

/* Most patterns go to the fast path and just beyond it, since the rest is the C library's work. */
static int
pick_power(GRand *random, guint round, int lowest, int highest)
{
    return round % 64 == 0 ? g_rand_int_range(random, lowest, highest) : g_rand_int_range(random, -34, 54);
}

static void
test_random_doubles_read_back(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0; round < 1000000; round++) {
        guint64 fraction = (guint64)g_rand_int(random) << 20;
        fraction ^= g_rand_int(random);
        int power = pick_power(random, round, DBL_MIN_EXP - DBL_MANT_DIG, DBL_MAX_EXP);
        check(ldexp(1 + ldexp((double)fraction, -52), power), MH_ENCODING_DOUBLE);
    }
}

static void
test_random_floats_read_back(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (guint round = 0; round < 1000000; round++) {
        float fraction = ldexpf((float)(g_rand_int(random) >> 9), -23);
        check(ldexpf(1 + fraction, pick_power(random, round, FLT_MIN_EXP - FLT_MANT_DIG, FLT_MAX_EXP)),
              MH_ENCODING_FLOAT);
    }
}

static void
assert_text(double value, MhEncoding encoding, const char *expected)
{
    char text[MH_FLOAT_TEXT_SIZE];
    *mh_float_write(text, value, encoding) = '\0';
    g_assert_cmpstr(text, ==, expected);
}

static void
test_short_values_print_short(void)
{
    static const char *const texts[] = { "0", "1", "-1", "0.1", "100", "1000000", "0.000001", "-273.15", "3.14159" };
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
        assert_text(g_ascii_strtod(texts[i], NULL), MH_ENCODING_DOUBLE, texts[i]);
        assert_text((float)g_ascii_strtod(texts[i], NULL), MH_ENCODING_FLOAT, texts[i]);
    }
    for (guint cents = 1; cents < 100000; cents += 2) {
        char price[16];
        g_snprintf(price, sizeof price, "%u.%02u", cents / 100, cents % 100);
        assert_text(cents / 100.0, MH_ENCODING_DOUBLE, price);
        assert_text((float)(cents / 100.0), MH_ENCODING_FLOAT, price);
    }
    assert_text(0.30000000000000004, MH_ENCODING_DOUBLE, "0.30000000000000004");
    assert_text(1e100, MH_ENCODING_DOUBLE, "1e+100");
}

static void
test_negative_zero_keeps_its_sign(void)
{
    assert_text(-0.0, MH_ENCODING_DOUBLE, "-0");
    assert_text(-0.0, MH_ENCODING_FLOAT, "-1e-60");
}

static void
test_decimals_are_read_as_strtod_does(void)
{
    for (guint i = 0; i < 100000; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (gint32 left = g_test_rand_int_range(1, 19); left > 0; left--)
            g_string_append_c(text, (char)('0' + g_test_rand_int_range(0, 10)));
        if (i % 4 > 0)
            g_string_insert_c(text, g_test_rand_int_range(0, (gint32)text->len), '.');
        g_string_prepend(text, i % 3 == 0 ? "-" : "");
        guint64 found = 0;
        guint64 expected = 0;
        mh_value_of_double(g_ascii_strtod(text->str, NULL), &expected);
        g_assert_true(mh_value_parse(&(MhValue){ text->str, text->len }, MH_ENCODING_DOUBLE, &found));
        g_assert_cmphex(found, ==, expected);
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/float/reads-back/powers-and-neighbours", test_powers_read_back);
    g_test_add_func("/float/reads-back/extremes", test_extremes_read_back);
    g_test_add_func("/float/reads-back/random-doubles", test_random_doubles_read_back);
    g_test_add_func("/float/reads-back/random-floats", test_random_floats_read_back);
    g_test_add_func("/float/decimals-are-read-as-strtod-does", test_decimals_are_read_as_strtod_does);
    g_test_add_func("/float/short-values-print-short", test_short_values_print_short);
    g_test_add_func("/float/negative-zero-keeps-its-sign", test_negative_zero_keeps_its_sign);
    return g_test_run();
}
