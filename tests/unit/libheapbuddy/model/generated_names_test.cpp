#include "libheapbuddy/model/generated_names.h"

#include <gtest/gtest.h>

namespace heapbuddy {
namespace {

TEST(ReadableNames, OfMcsMethods) {
  EXPECT_EQ(readable_method("A.Shop:Pay (int)"), "A.Shop.Pay (int)");
  EXPECT_EQ(readable_method("Shop:.ctor ()"), "new Shop ()");
  EXPECT_EQ(readable_method("Shop:<Checkout>m__1A (int)"), "lambda in Shop.Checkout");
  EXPECT_EQ(readable_method("Shop/<Checkout>c__AnonStorey0:<>m__0 ()"), "lambda in Shop.Checkout");
  EXPECT_EQ(readable_method("Handler/<ProcessAsync>c__async0:MoveNext ()"),
            "Handler.ProcessAsync (async)");
  EXPECT_EQ(readable_method("Shop/<Items>c__Iterator1:MoveNext ()"), "Shop.Items (iterator)");
}

TEST(ReadableNames, OfRoslynMethods) {
  EXPECT_EQ(readable_method("Shop/<>c:<Checkout>b__3_0 (int)"), "lambda in Shop.Checkout");
  EXPECT_EQ(readable_method("Shop/<>c__DisplayClass3_0:<Checkout>b__0 ()"),
            "lambda in Shop.Checkout");
  EXPECT_EQ(readable_method("Shop:<Checkout>g__Add|3_0 ()"), "Add in Shop.Checkout");
  EXPECT_EQ(readable_method("Handler/<ProcessAsync>d__4:MoveNext ()", true),
            "Handler.ProcessAsync (async)");
  EXPECT_EQ(readable_method("Shop/<Items>d__2:MoveNext ()"), "Shop.Items (iterator)");
  EXPECT_EQ(readable_method("Shop/<>c/<<Run>b__1_0>d:MoveNext ()", true),
            "lambda in Shop.Run (async)");
}

TEST(ReadableNames, OfTypes) {
  EXPECT_EQ(readable_type("Shop.<Pay>c__AnonStorey0"), "Shop.Pay (closure)");
  EXPECT_EQ(readable_type("Shop.<>c__DisplayClass3_0"), "Shop (closure)");
  EXPECT_EQ(readable_type("Shop.<Pay>d__4"), "Shop.Pay (state machine)");
  EXPECT_EQ(readable_type("List<My__Type>"), "List<My__Type>");
}

TEST(BriefNames, OfMethodsKeepTheirClass) {
  EXPECT_EQ(brief_method("Café.Größe.Repo:Load<Café.Größe.Bestellung> (int)"),
            "Repo.Load<Bestellung>");
  EXPECT_EQ(brief_method("A.List`1/Enumerator<A.B>:System.Collections.IEnumerator.Reset ()"),
            "List.Enumerator<B>.Reset");
  EXPECT_EQ(brief_method("A.Shop:.ctor (A.Till)"), "new Shop");
  EXPECT_EQ(brief_method("A.Shop/<Pay>d__4:MoveNext ()", true), "Shop.Pay (async)");
  EXPECT_EQ(brief_method("A.Shop/<>c:<Pay>b__3_0 (int)"), "lambda in Shop.Pay");
  EXPECT_EQ(brief_method("(wrapper dynamic-method) A.Shop:Get (int)"),
            "(wrapper dynamic-method) Shop.Get");
}

TEST(BriefNames, OfTypesLeaveDescriptionsWhole) {
  EXPECT_EQ(brief_type("Café.Größe.Bestellung[]"), "Bestellung[]");
  EXPECT_EQ(brief_type("A.Shop.<Pay>c__AnonStorey0"), "Shop.Pay (closure)");
  EXPECT_EQ(brief_type("Rx.Where._<A.Tick>"), "Where._<Tick>");
  EXPECT_EQ(brief_type("malloc by libsqlite3.so.0"), "malloc by libsqlite3.so.0");
}

}  // namespace
}  // namespace heapbuddy
