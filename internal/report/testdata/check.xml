<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="railscope" tests="33" failures="5" skipped="0" timestamp="2000-01-01T00:00:47">
  <testcase classname="fabric" name="health">
    <failure message="Health: failed (2 critical faults)">Covered: node[1-6], 18 of 18 ports, and 11 of the 12 cables that should be between switches. NOT covered: leaf-r2-node1 to spine-10.201.0.1. Loss is NOT bounded, so slight loss may pass. Acceptance needs --thorough.</failure>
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
  <testcase classname="leaf-r0-node1" name="cable from leaf-r0-node1 (10.200.0.2) to spine-10.200.0.1 (10.200.0.1)">
    <system-out>probes=204 lost=0 loss_bound=0.015</system-out>
  </testcase>
  <testcase classname="leaf-r0-node1" name="cable from leaf-r0-node1 (10.201.0.2) to spine-10.201.0.1 (10.201.0.1)">
    <system-out>probes=218 lost=0 loss_bound=0.014</system-out>
  </testcase>
  <testcase classname="leaf-r0-node4" name="cable from leaf-r0-node4 (10.200.1.2) to spine-10.200.0.1 (10.200.1.1)">
    <system-out>probes=188 lost=0 loss_bound=0.016</system-out>
  </testcase>
  <testcase classname="leaf-r0-node4" name="cable from leaf-r0-node4 (10.201.1.2) to spine-10.201.0.1 (10.201.1.1)">
    <system-out>probes=206 lost=0 loss_bound=0.015</system-out>
  </testcase>
  <testcase classname="leaf-r1-node1" name="cable from leaf-r1-node1 (10.200.0.6) to spine-10.200.0.1 (10.200.0.5)">
    <system-out>probes=138 lost=0 loss_bound=0.022</system-out>
  </testcase>
  <testcase classname="leaf-r1-node1" name="cable from leaf-r1-node1 (10.201.0.6) to spine-10.201.0.1 (10.201.0.5)">
    <system-out>probes=164 lost=0 loss_bound=0.018</system-out>
  </testcase>
  <testcase classname="leaf-r1-node4" name="cable from leaf-r1-node4 (10.200.1.6) to spine-10.200.0.1 (10.200.1.5)">
    <system-out>probes=136 lost=0 loss_bound=0.022</system-out>
  </testcase>
  <testcase classname="leaf-r1-node4" name="cable from leaf-r1-node4 (10.201.1.6) to spine-10.201.0.1 (10.201.1.5)">
    <system-out>probes=145 lost=0 loss_bound=0.021</system-out>
  </testcase>
  <testcase classname="leaf-r2-node1" name="cable from leaf-r2-node1 (10.200.0.10) to spine-10.200.0.1 (10.200.0.9)">
    <system-out>probes=377 lost=0 loss_bound=0.008</system-out>
  </testcase>
  <testcase classname="leaf-r2-node1" name="cable from leaf-r2-node1 to spine-10.201.0.1">
    <failure message="link_dead"></failure>
    <system-out>probes=2296 lost=2296 loss_bound=1</system-out>
  </testcase>
  <testcase classname="leaf-r2-node4" name="cable from leaf-r2-node4 (10.200.1.10) to spine-10.200.0.1 (10.200.1.9)">
    <system-out>probes=125 lost=0 loss_bound=0.024</system-out>
  </testcase>
  <testcase classname="leaf-r2-node4" name="cable from leaf-r2-node4 (10.201.1.10) to spine-10.201.0.1 (10.201.1.9)">
    <system-out>probes=73 lost=0 loss_bound=0.041</system-out>
  </testcase>
  <system-out>Railscope 96027e0&#xA;Probes are in DSCP 26 (traffic class 106), from the simulated jobs.&#xA;Covered: node[1-6], 18 of 18 ports, and 11 of the 12 cables that should be between switches. NOT covered: leaf-r2-node1 to spine-10.201.0.1. Loss is NOT bounded, so slight loss may pass. Acceptance needs --thorough.</system-out>
</testsuite>
