#include "unit.h"

#include "symbol/demangle.h"

typedef bool decode_fn(hl_str name, hl_buf *out);

/* Both checks start from a buffer that is in use, which a decoder may only add to. */
static void assert_decodes(decode_fn *decode, const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hl_buf out = {0};
        hl_buf_add_byte(&out, '>');
        if (!decode(hl_str_of(cases[i][0]), &out))
            fail_msg("refused %s", cases[i][0]);
        assert_string_equal(hl_buf_cstr(&out) + 1, cases[i][1]);
        hl_buf_free(&out);
    }
}

static void assert_refuses(decode_fn *decode, hl_str name)
{
    hl_buf out = {0};
    hl_buf_add_byte(&out, '>');
    if (decode(name, &out))
        fail_msg("accepted %.*s", HL_STR_ARG(name));
    assert_buf(&out, ">");
}

/* Refuses a name that was built in a buffer, and releases that. */
static void assert_refuses_built(hl_buf *name)
{
    assert_refuses(hl_demangle, hl_buf_str(name));
    hl_buf_free(name);
}

TEST(cxx_matches_cxxfilt)
{
    static const char *const cases[][2] = {
        {"_Z4betav", "beta()"},
        {"_ZN3geo4GridIdLi8EEclEi", "geo::Grid<double, 8>::operator()(int)"},
        {"_ZN3geo4stepEi.cold", "geo::step(int) [clone .cold]"},
        {"_ZN3geo4stepEi@plt", "geo::step(int)@plt"},
        {"_ZNSo5flushEv@@GLIBCXX_3.4", "std::ostream::flush()@@GLIBCXX_3.4"},
        {"_ZN3geo5countE", "geo::count"},
        {"_Z4copyPKc3src", "copy(char const*, src)"},
        {"_Z1fIiEN2ifIXsr5traitIT_EE5valueEE4typeEv", "if<trait<int>::value>::type f<int>()"},
        {"__Z4betav", "beta()"},
    };
    assert_decodes(hl_demangle, cases, HL_COUNT(cases));
}

TEST(legacy_rust_matches_rustc_demangle)
{
    static const char *const cases[][2] = {
        {"_ZN4shop4cart5total17h0123456789abcdefE", "shop::cart::total::h0123456789abcdef"},
        {"__ZN4shop4main17h0123456789abcdefE", "shop::main::h0123456789abcdef"},
        {"_ZN4shop4main17h0123456789abcdefE.llvm.8052073739", "shop::main::h0123456789abcdef"},
        {"_ZN4shop4main17h0123456789abcdefE.cold", "shop::main::h0123456789abcdef.cold"},
        {"_ZN4shop3run28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
         "shop::run::{{closure}}::h0123456789abcdef"},
        {"_ZN32_$LT$$RF$T$u20$as$u20$a..Sum$GT$3sum17h0123456789abcdefE",
         "<&T as a::Sum>::sum::h0123456789abcdef"},
        {"_ZN9g$uf6$del9a$XX$b..c17h0123456789abcdefE", "gödel::a$XX$b..c::h0123456789abcdef"},
    };
    assert_decodes(hl_demangle, cases, HL_COUNT(cases));
}

TEST(rust_v0_matches_rustc_demangle)
{
    static const char *const cases[][2] = {
        {"_RNvCs1a_4shop4main", "shop::main"},
        {"__RNvC4shop4main.llvm.123", "shop::main"},
        {"_RNvC4shop4main.cold", "shop::main.cold"},
        {"_RNvC4shopu8gdel_5qa", "shop::gödel"},
        {"_RNvC4shopu6n84amf", "shop::铁锈"},
        {"_RNCNvC4shop4mains0_0", "shop::main::{closure#2}"},
        {"_RNSNvC4shop4main6vtable", "shop::main::{shim:vtable#0}"},
        {"_RNvMC4shopNtB2_4Cart3new", "<shop::Cart>::new"},
        {"_RNvXC4shopNtB2_4CartNtB2_3Sum3sumC3app", "<shop::Cart as shop::Sum>::sum"},
        {"_RINvC1a1fTlETRhQSePuOzEAtj8_E",
         "a::f::<(i32,), (&u8, &mut [str], *const (), *mut !), [u16; 8]>"},
        {"_RINvC1a1fFG0_UK8C_unwindRL1_hRL0_hEbE",
         "a::f::<for<'a, 'b> unsafe extern \"C-unwind\" fn(&'a u8, &'b u8) -> bool>"},
        {"_RINvC1a1fDG_INtB2_2FnTRL0_hEEp6OutputmNtB2_4SendEL_E",
         "a::f::<dyn for<'a> a::Fn<(&'a u8,), Output = u32> + a::Send>"},
        {"_RINvC1a1fKan7f_Kb1_Kc27_KpKo10000000000000000_E",
         "a::f::<-127, true, '\\'', _, 0x10000000000000000>"},
        {"_RINvC1a1fKRe68c3a90a22_KAh1_h2_EKTb0_EKQh1_E",
         "a::f::<\"hé\\n\\\"\", {[1, 2]}, {(false,)}, {&mut 1}>"},
        {"_RINvC1a1fKVNtB2_1PS1xh1_1yh2_EKVNtB2_1QTh1_EKVNtB2_1RUE",
         "a::f::<{a::P { x: 1, y: 2 }}, {a::Q(1)}, {a::R}>"},
        {"_RINvC1a1fWhORh1_h9_Rh20_h21_EE", "a::f::<u8 is 1..=9 | 32..=33>"},
    };
    assert_decodes(hl_demangle, cases, HL_COUNT(cases));
}

TEST(rust_keeps_the_suffixes_of_linkers)
{
    static const char *const cases[][2] = {
        {"_RNvC4shop4main@plt", "shop::main@plt"},
        {"_RNvC4shop3KEY$tlv$init", "shop::KEY$tlv$init"},
    };
    assert_decodes(hl_demangle, cases, HL_COUNT(cases));
}

TEST(half_demangled_rust_is_finished)
{
    static const char *const cases[][2] = {
        {"_$LT$$RF$T$u20$as$u20$a..Sum$GT$::sum::h0123456789abcdef",
         "<&T as a::Sum>::sum::h0123456789abcdef"},
        {"shop::run::_$u7b$$u7b$closure$u7d$$u7d$", "shop::run::{{closure}}"},
        {"shop::Cart$LT$K$C$V$GT$::new", "shop::Cart<K,V>::new"},
        {"my-app`_$LT$T$GT$::f::h0123456789abcdef (.llvm.1)",
         "my-app`<T>::f::h0123456789abcdef (.llvm.1)"},
    };
    assert_decodes(hl_demangle, cases, HL_COUNT(cases));
}

TEST(escapes_match_inferno)
{
    static const char *const cases[][2] = {
        {"_$LT$a..B$u20$as$u20$c..D$GT$::f::h0123456789abcdef", "<a::B as c::D>::f"},
        {"a::_$u7b$$u7b$closure$u7d$$u7d$::h0123456789abcdef", "a::_{{closure}}"},
        {"a..b$LT$$u23$c..d$GT$::h0123456789abcdef", "a::b<$u23$c..d$GT$"},
    };
    assert_decodes(hl_demangle_rust_escapes, cases, HL_COUNT(cases));
    assert_refuses(hl_demangle_rust_escapes, HL_S("a$LT$b$GT$"));
}

TEST(other_names_are_refused)
{
    static const char *const cases[] = {
        "",
        "i",
        "f",
        "main",
        "_",
        "_Z",
        "_R",
        "_Reset",
        "_RTLD_init",
        "_Zero",
        "_GLOBAL__I_a",
        "Outer$C$1",
        "Outer$LT$Inner",
        "Lshop/Cart$LT$A$GT$;.run",
        "lambda$main$0",
        "$RF$",
        "shop::main::h0123456789abcdef",
    };
    for (size_t i = 0; i < HL_COUNT(cases); i++)
        assert_refuses(hl_demangle, hl_str_of(cases[i]));
    assert_refuses(hl_demangle, (hl_str){0});
}

TEST(malformed_symbols_are_refused)
{
    static const char *const cases[] = {
        "_ZN4shop4ma",
        "_ZN99999999999999999999999a17h0123456789abcdefE",
        "_RNvC4shop4ma",
        "_RNvC4shop4main!",
        "_R1NvC4shop4main",      /* A later version. */
        "_RNvB9_4main",          /* Refers forwards. */
        "_RNvB_4main",           /* Refers to itself. */
        "_RINvC1a1fRL0_hE",      /* A lifetime that nothing binds. */
        "_RINvC1a1fKb2_E",       /* No boolean. */
        "_RINvC1a1fKcd800_E",    /* No character. */
        "_RINvC1a1fKReff_E",     /* No UTF-8. */
        "_RNvC1au3a_9",          /* Punycode that ends inside a number. */
        "_RCszzzzzzzzzzzzzz_1a", /* Overflows. */
        /* Cut off inside a dependent name, where the demangler of GCC 12 never returns. */
        "_Z1fIiEN2ifIXsr42Calculate",
    };
    for (size_t i = 0; i < HL_COUNT(cases); i++)
        assert_refuses(hl_demangle, hl_str_of(cases[i]));
    assert_refuses(hl_demangle, HL_S("_Z4betav\0more"));
}

TEST(deep_nesting_is_refused)
{
    static const char *const starts[] = {"_Z1f", "_RINvC1a1f"};
    for (size_t i = 0; i < HL_COUNT(starts); i++) {
        hl_buf name = {0};
        hl_buf_add_text(&name, starts[i]);
        hl_buf_repeat(&name, 'P', 1000000);
        hl_buf_add_text(&name, i ? "iE" : "i");
        assert_refuses_built(&name);
    }
}

TEST(rust_that_doubles_at_each_step_is_refused)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    hl_buf name = {0};
    hl_buf_add_text(&name, "_RINvC1a1f");
    size_t previous = name.len;
    hl_buf_add_text(&name, "ThhE");
    for (int i = 0; i < 60; i++) {
        /* Offsets start after the "_R", and are written less one. */
        char high = digits[(previous - 3) / 62], low = digits[(previous - 3) % 62];
        previous = name.len;
        hl_buf_printf(&name, "TB%c%c_B%c%c_E", high, low, high, low);
    }
    hl_buf_add_byte(&name, 'E');
    assert_refuses_built(&name);
    assert_refuses(hl_demangle, HL_S("_RINvC1a1fFGzzzzzzzzz_EuE"));
}

TEST(cxx_that_doubles_at_each_step_is_refused)
{
#ifndef HL_HAVE_DEMANGLE_CALLBACK
    skip();
#endif
    /* Each function type takes the one before it twice. The second name is a pack expansion, which
     * is searched before any of it is printed. */
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    static const char *const starts[] = {"_Z1fFv1a1b", "_Z1fDpFv1a1b"};
    for (size_t i = 0; i < HL_COUNT(starts); i++) {
        hl_buf name = {0};
        hl_buf_add_text(&name, starts[i]);
        for (const char *digit = digits; *digit; digit++)
            hl_buf_printf(&name, "FvS%c_S%c_E", *digit, *digit);
        hl_buf_add_byte(&name, 'E');
        assert_refuses_built(&name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cxx_matches_cxxfilt),
        cmocka_unit_test(legacy_rust_matches_rustc_demangle),
        cmocka_unit_test(rust_v0_matches_rustc_demangle),
        cmocka_unit_test(rust_keeps_the_suffixes_of_linkers),
        cmocka_unit_test(half_demangled_rust_is_finished),
        cmocka_unit_test(escapes_match_inferno),
        cmocka_unit_test(other_names_are_refused),
        cmocka_unit_test(malformed_symbols_are_refused),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(rust_that_doubles_at_each_step_is_refused),
        cmocka_unit_test(cxx_that_doubles_at_each_step_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
