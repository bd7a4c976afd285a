#include "unit.h"

#include <stdio.h>

#include "symbol/shorten.h"

/* Also checks that the short form is its own, and that the buffer is only added to. */
static void assert_shortens(const char *full, const char *expected)
{
    const char *const names[] = {full, expected};
    for (size_t i = 0; i < HL_COUNT(names); i++) {
        hl_buf out = {0};
        hl_buf_add_byte(&out, '>');
        hl_shorten(hl_str_of(names[i]), false, &out);
        assert_string_equal(hl_buf_cstr(&out) + 1, expected);
        hl_buf_free(&out);
    }
}

static void assert_all_shorten(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_shortens(cases[i][0], cases[i][1]);
}

TEST(every_row_of_the_corpus)
{
    const char *corpus = getenv("HOTLAP_CORPUS");
    if (!corpus)
        skip();
    hl_buf path = {0};
    hl_buf_printf(&path, "%s/stacks/names.tsv", corpus);
    FILE *file = fopen(hl_buf_cstr(&path), "r");
    hl_buf_free(&path);
    assert_non_null(file);

    char *line = NULL;
    size_t cap = 0, rows = 0;
    while (getline(&line, &cap, file) > 0) {
        line[strcspn(line, "\r\n")] = '\0';
        char *tab = strchr(line, '\t');
        /* The first row names the columns. */
        if (line[0] == '#' || !tab || rows++ == 0)
            continue;
        *tab = '\0';
        assert_shortens(line, tab + 1);
    }
    free(line);
    fclose(file);
    assert_true(rows > 1);
}

TEST(return_types_and_qualifiers_go)
{
    static const char *const cases[][2] = {
        {"unsigned long const* a::B<int>::f<char>(int) const &&", "a::B<>::f<>"},
        {"a::name[abi:cxx11](int) [clone .isra.0] [clone .cold]", "a::name"},
        {"decltype ({parm#1}<{parm#1}) f<int>(int)", "f<>"},
        {"void (*f<int>(int))(char)", "f<>"},
        {"char const* (*(*f<int>(int))(char))(int)", "f<>"},
        {"int (S::*f<int>(int))(int)", "f<>"},
        {"int (&f<int>(int)) [3]", "f<>"},
        {"Node* Heap::copy<false>", "Heap::copy<>"},
        {"void kernel(float *)", "kernel"},
        {"virtual thunk to a::B<int>::~B()", "virtual thunk to a::B<>::~B"},
        {"vtable for a::B<int>", "vtable for a::B<>"},
    };
    assert_all_shorten(cases, HL_COUNT(cases));
}

TEST(comparisons_are_not_brackets)
{
    static const char *const cases[][2] = {
        {"std::enable_if<(1)<(3), int>::type f<1>()", "f<>"},
        {"std::enable_if<((4)>(3)), int>::type f<4>()", "f<>"},
        {"std::enable_if<(4) >= (3), int>::type f<4>()", "f<>"},
        {"std::enable_if<size<T>::value<(3), int>::type f<T>()", "f<>"},
        {"I<(4)>>(1)> f<4>()", "f<>"},
        {"void f<g<void (int)>>(int)", "f<>"},
        {"A<&S::operator<, &S::operator-> >::f()", "A<>::f"},
        {"A<S::operator()<int>(int)::B>::f()", "A<>::f"},
    };
    assert_all_shorten(cases, HL_COUNT(cases));
}

TEST(operators_stay_whole)
{
    static const char *const cases[][2] = {
        {"operator()", "operator()"},
        {"S::operator<=>(S const&) const", "S::operator<=>"},
        {"S::operator->*(int)", "S::operator->*"},
        {"S& operator<< <int>(S&, int)", "operator<< <>"},
        {"bool operator<<int>(S<int>, S<int>)", "operator<<>"},
        {"S::operator ()(int) const", "S::operator ()"},
        {"operator\"\" _km(unsigned long long)", "operator\"\" _km"},
        {"S::operator a::B<int> const&() const", "S::operator a::B<> const&"},
        {"S::operator int (*)(char)() const", "S::operator int (*)(char)"},
        {"my_operator<int>(int)", "my_operator<>"},
    };
    assert_all_shorten(cases, HL_COUNT(cases));
}

TEST(lambdas_of_every_compiler)
{
    static const char *const cases[][2] = {
        {"f(int)::{lambda(a::B<int>)#2}::operator()(a::B<int>) const", "f::{lambda#2}::operator()"},
        {"f(int)::'lambda0'(char)::operator()(char) const", "f::'lambda0'::operator()"},
        {"main(int, char**)::<lambda(int)>", "main::<lambda>"},
        {"__invoke_impl<void, main(int, char**)::<lambda()> >", "__invoke_impl<>"},
        {"f()::[lambda(float) (instance 1)]::operator ()(float) const",
         "f::[lambda (instance 1)]::operator ()"},
        {"void <unnamed>::k<(int)8, f()::[lambda() (instance 1)]>(T1 *)", "<unnamed>::k<>"},
        {"void at::<unnamed>::k<(bool)0>(int)", "at::<unnamed>::k<>"},
    };
    assert_all_shorten(cases, HL_COUNT(cases));
}

TEST(rust_keeps_its_impls)
{
    static const char *const cases[][2] = {
        {"a::f<fn(u8) -> u8>::{{closure}}::h0123456789abcdef", "a::f<>::{{closure}}"},
        {"<fn() -> T as a::B<T>>::f::<'>', \"<\">::{closure#0}",
         "<fn() -> T as a::B<T>>::f::<>::{closure#0}"},
        {"a::<impl a::B<T> for [T; 4]>::f::<<T as C>::D>", "a::<impl a::B<T> for [T; 4]>::f::<>"},
        {"a::operator::B<T>::f", "a::operator::B<>::f"},
        {"a::f::h0123456789abcdef (.llvm.42)", "a::f"},
        {"a::h0123456789abcde", "a::h0123456789abcde"},
    };
    assert_all_shorten(cases, HL_COUNT(cases));
}

TEST(what_tools_add_stays)
{
    static const char *const cases[][2] = {
        {"a::f(int)@plt", "a::f@plt"},
        {"a::f<int>(int)_[i]", "a::f<>_[i]"},
        {"libc++.so.1`void a::f<int>(int)", "libc++.so.1`a::f<>"},
        {"a::f::h0123456789abcdef@plt", "a::f@plt"},
    };
    assert_all_shorten(cases, HL_COUNT(cases));
}

TEST(clone_suffixes_go)
{
    static const char *const cases[][2] = {
        {"parse.isra.0", "parse"},
        {"parse.constprop.0.isra.0.cold", "parse"},
        {"parse.part.12_[k]", "parse_[k]"},
        {"parse.__uniq.2981.llvm.7A3F", "parse"},
        {"libc.so.6`parse.cold", "libc.so.6`parse"},
        {"a::f::h0123456789abcdef.cold", "a::f"},
        {"a::f [clone .isra.0]", "a::f"},
        {"a::f<int>(int) (.cold.1)", "a::f<>"},
        {"_ZN3geo4stepEi.lto_priv.0", "_ZN3geo4stepEi"},
        {"com.shop.Weather.cold", "com.shop.Weather.cold"},
        {"main.init.0", "main.init.0"},
        {"solve._omp_fn.0", "solve._omp_fn.0"},
        {".cold", ".cold"},
    };
    assert_all_shorten(cases, HL_COUNT(cases));
}

TEST(cut_off_names_lose_the_open_bracket)
{
    static const char *const cases[][2] = {
        {"void a::B<std::pair<int, ch", "a::B<>"},
        {"a::f(int, std::vector<ch", "a::f"},
        {"a::f(int) con", "a::f"},
        {"<a::B<T> as a::Tra", "<a::B<T> as a::Tra"},
    };
    assert_all_shorten(cases, HL_COUNT(cases));
}

TEST(other_languages_stay_unchanged)
{
    static const char *const cases[] = {
        "",
        "[unknown]",
        "[libfoo.so]",
        "[Broken backtraces]",
        "(program)",
        "f (a.py:1)",
        "<lambda> (a.py:1)",
        "<built-in method sum>",
        "py::<module>:/a/b.py",
        "block in <main>",
        "LazyCompile:*foo /a/b.js:1",
        "JS:*f file:1:2",
        "Object.<anonymous>",
        "RegExp:(a)<b>",
        "net/http.(*conn).serve",
        "main.Map[go.shape.int]",
        "java.util.List.add(int)",
        "La/B;::<init>",
        "-[Cart add:(id)]",
        "move(to:)",
        "Memset (Device)",
        "Memcpy HtoD (Pageable -> Device)",
        "Load level(3)",
    };
    for (size_t i = 0; i < HL_COUNT(cases); i++)
        assert_shortens(cases[i], cases[i]);
}

TEST(nesting_has_no_limit)
{
    hl_buf name = {0};
    for (int i = 0; i < 500000; i++)
        hl_buf_add_text(&name, "a<");
    hl_buf_repeat(&name, '>', 500000);
    hl_buf_add_text(&name, "::f");
    hl_buf_repeat(&name, '(', 500000);
    assert_shortens(hl_buf_cstr(&name), "a<>::f");
    hl_buf_free(&name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_of_the_corpus),
        cmocka_unit_test(return_types_and_qualifiers_go),
        cmocka_unit_test(comparisons_are_not_brackets),
        cmocka_unit_test(operators_stay_whole),
        cmocka_unit_test(lambdas_of_every_compiler),
        cmocka_unit_test(rust_keeps_its_impls),
        cmocka_unit_test(what_tools_add_stays),
        cmocka_unit_test(clone_suffixes_go),
        cmocka_unit_test(cut_off_names_lose_the_open_bracket),
        cmocka_unit_test(other_languages_stay_unchanged),
        cmocka_unit_test(nesting_has_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
