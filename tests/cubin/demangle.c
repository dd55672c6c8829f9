#include "cubin/demangle.h"

#include <criterion/criterion.h>

#include "base/scope.h"

Test(demangle, gives_each_form)
{
    static const char *const cases[][4] = {
        {"_ZN3ops5scaleIfEEvPT_sd", "void ops::scale<float>(float*, short, double)",
         "ops::scale<float>", "ops::scale"},
        {"$_Z1kv$_Z6calleei", "callee(int)", "callee", "callee"},
        {"_Z6calleei$12", "callee(int)", "callee", "callee"},
        {"_ZN12_GLOBAL__N_14fillEPi", "(anonymous namespace)::fill(int*)",
         "(anonymous namespace)::fill", "(anonymous namespace)::fill"},
        {"_ZN22_INTERNAL_1234_4_a_cu_4waitEv", "wait()", "wait", "wait"},
        {"__nv_static_23__ccc5f9f8_5_r1_cu__Z1hv__Z4fillPi", "fill(int*)", "fill", "fill"},
        {"_ZNK1AIiEclEi", "A<int>::operator()(int) const", "A<int>::operator()", "A::operator()"},
        {"_ZltIiEb1AIT_ES2_", "bool operator< <int>(A<int>, A<int>)", "operator< <int>",
         "operator<"},
        {"_ZNK6__halfcvfEv", "__half::operator float() const", "__half::operator float",
         "__half::operator float"},
        {"_ZZ4mainiENKUlvE_clEv", "main(int)::{lambda()#1}::operator()() const",
         "main(int)::{lambda()#1}::operator()", "main(int)::{lambda()#1}::operator()"},
        {"_ZN2ns5countE", "ns::count", "ns::count", "ns::count"},
        {"i", "i", "i", "i"},
        {"_Zbroken", "_Zbroken", "_Zbroken", "_Zbroken"},
        {"", "", "", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (enum demangle_form form = DEMANGLE_FULL; form <= DEMANGLE_BARE; form++) {
            SCOPED_FREE char *text = demangle(cases[i][0], form);
            cr_expect_str_eq(text, cases[i][1 + form]);
        }
    }
}

Test(demangle, splits_parameters)
{
    static const char name[] = "_Z1fPKf1PIifEPFviiE";
    SCOPED(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; demangle_parameter(&text, name, i); i++)
        buffer_printf(&text, "|");
    cr_expect_str_eq(buffer_text(&text), "float const*|P<int, float>|void (*)(int, int)|");
    cr_expect_not(demangle_parameter(&text, "_Z1fv", 0));
    cr_expect_not(demangle_parameter(&text, "plain", 0));
}
