<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="4"
	failures="1"
	disabled="1"
	skipped="1"
	hostname=""
	time="0"
	timestamp="2026-12-30T07:01:46"
	>
	<testcase name="subtracts" classname="subtracts" time="0.00161277" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="uploads" classname="uploads" time="0.00135299" status="fail">
		<failure message=""/>
		<system-out>no service
</system-out>
	</testcase>
	<testcase name="rounds" classname="rounds" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="unbuilt" classname="unbuilt" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<system-out>Unable to find executable: nothing</system-out>
	</testcase>
</testsuite>
