<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="/home/dev/shop/tests" tests="4" assertions="2" errors="1" warnings="0" failures="0" skipped="1" time="0.003969">
    <testsuite name="ShopTest" file="/home/dev/shop/tests/ShopTest.php" tests="4" assertions="2" errors="1" warnings="0" failures="0" skipped="1" time="0.003969">
      <testsuite name="ShopTest::testSubtracts" tests="2" assertions="2" errors="0" warnings="0" failures="0" skipped="0" time="0.003196">
        <testcase name="testSubtracts with data set #0" class="ShopTest" classname="ShopTest" file="/home/dev/shop/tests/ShopTest.php" line="8" assertions="1" time="0.003175"/>
        <testcase name="testSubtracts with data set #1" class="ShopTest" classname="ShopTest" file="/home/dev/shop/tests/ShopTest.php" line="8" assertions="1" time="0.000021"/>
      </testsuite>
      <testcase name="testUploads" class="ShopTest" classname="ShopTest" file="/home/dev/shop/tests/ShopTest.php" line="9" assertions="0" time="0.000474">
        <error type="RuntimeException">ShopTest::testUploads
RuntimeException: no service

/home/dev/shop/tests/ShopTest.php:9</error>
      </testcase>
      <testcase name="testRounds" class="ShopTest" classname="ShopTest" file="/home/dev/shop/tests/ShopTest.php" line="10" assertions="0" time="0.000300">
        <skipped/>
      </testcase>
    </testsuite>
  </testsuite>
</testsuites>
