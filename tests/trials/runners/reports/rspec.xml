<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="rspec" tests="3" skipped="1" failures="1" errors="0" time="0.020924" timestamp="2026-12-30T07:01:44+00:00" hostname="">
<properties>
</properties>
<testcase classname="spec.shop_spec" name="Shop subtracts" file="./spec/shop_spec.rb" time="0.000697"></testcase>
<testcase classname="spec.shop_spec" name="Shop uploads" file="./spec/shop_spec.rb" time="0.000102"><failure message="no service" type="IOError">Failure/Error: it(&quot;uploads&quot;) { raise IOError, &quot;no service&quot; }

IOError:
  no service
./spec/shop_spec.rb:4:in `block (2 levels) in &lt;top (required)&gt;&apos;</failure></testcase>
<testcase classname="spec.shop_spec" name="Shop rounds" file="./spec/shop_spec.rb" time="0.015554"><skipped/></testcase>
</testsuite>
