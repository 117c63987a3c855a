<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="2" failures="1" errors="0" uuid="9088144a-5d0a-42b5-af44-733a2a7eaf56" timestamp="2026-12-30T07:01:45.365+00:00" time="0.029">
    <testsuite name="shop::total" tests="2" disabled="0" errors="0" failures="1">
        <testcase name="subtracts" classname="shop::total" timestamp="2026-12-30T07:01:45.371+00:00" time="0.019">
        </testcase>
        <testcase name="uploads" classname="shop::total" timestamp="2026-12-30T07:01:45.371+00:00" time="0.019">
            <failure message="thread &apos;uploads&apos; (21446) panicked at tests/total.rs:2:24" type="test failure with exit code 101">thread &apos;uploads&apos; (21446) panicked at tests/total.rs:2:24:
no service
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <system-out>
running 1 test
test uploads ... FAILED

failures:

failures:
    uploads

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 2 filtered out; finished in 0.00s

</system-out>
            <system-err>
thread &apos;uploads&apos; (21446) panicked at tests/total.rs:2:24:
no service
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
    </testsuite>
</testsuites>
