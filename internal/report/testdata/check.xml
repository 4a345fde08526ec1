<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="railscope" tests="21" failures="4" skipped="0" timestamp="2000-01-01T00:00:47">
  <testcase classname="fabric" name="health">
    <failure message="Health: failed (full_mesh, confirmed; 2 critical findings)">Covered: node[1-6], 18 of 18 ports, and 11 of the 12 links on the map. None of those loses over 25% of probes, with 95% confidence.</failure>
  </testcase>
  <testcase classname="fabric" name="link_dead (tier link, leaf-r2-node1 to spine-10.201.0.1, rail 2)">
    <failure message="The link from leaf-r2-node1 to spine-10.201.0.1 passes nothing. No other part accounts for the losses of 298 flows among 6 nodes.">Shut the link, so that ECMP leaves it out. Then check its ports, optics and cable.</failure>
  </testcase>
  <testcase classname="fabric" name="port_lossy (tier nic, node5, rail 1)">
    <failure message="Rail 1 of node5 loses about 24% of probes. No other part accounts for the losses of 75 flows among 5 nodes.">Read the error counters at both ends of the cable, and clean or replace the cable or its optics.</failure>
  </testcase>
  <testcase classname="node1" name="rail 0"></testcase>
  <testcase classname="node1" name="rail 1"></testcase>
  <testcase classname="node1" name="rail 2"></testcase>
  <testcase classname="node2" name="rail 0"></testcase>
  <testcase classname="node2" name="rail 1"></testcase>
  <testcase classname="node2" name="rail 2"></testcase>
  <testcase classname="node3" name="rail 0"></testcase>
  <testcase classname="node3" name="rail 1"></testcase>
  <testcase classname="node3" name="rail 2"></testcase>
  <testcase classname="node4" name="rail 0"></testcase>
  <testcase classname="node4" name="rail 1"></testcase>
  <testcase classname="node4" name="rail 2"></testcase>
  <testcase classname="node5" name="rail 0"></testcase>
  <testcase classname="node5" name="rail 1">
    <failure message="port_lossy"></failure>
  </testcase>
  <testcase classname="node5" name="rail 2"></testcase>
  <testcase classname="node6" name="rail 0"></testcase>
  <testcase classname="node6" name="rail 1"></testcase>
  <testcase classname="node6" name="rail 2"></testcase>
  <system-out>Railscope 96027e0&#xA;Probes are in DSCP 26 (traffic class 106), from the simulated jobs.&#xA;Covered: node[1-6], 18 of 18 ports, and 11 of the 12 links on the map. None of those loses over 25% of probes, with 95% confidence.</system-out>
</testsuite>
