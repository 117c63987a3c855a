<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="shop.ShopTest" time="0.032" tests="3" errors="1" skipped="1" failures="0">
  <properties>
  </properties>
  <testcase name="rounds" classname="shop.ShopTest" time="0">
    <skipped/>
  </testcase>
  <testcase name="uploads" classname="shop.ShopTest" time="0.005">
    <error message="no service" type="java.lang.IllegalStateException">java.lang.IllegalStateException: no service
	at shop.ShopTest.uploads(ShopTest.java:5)
</error>
  </testcase>
  <testcase name="subtracts" classname="shop.ShopTest" time="0.001"/>
</testsuite>